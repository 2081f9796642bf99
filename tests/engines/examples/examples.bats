#!/usr/bin/env bats
# The example policies, and a refusal's advice, with real programs under Docker.
# shellcheck disable=SC2016

load ../docker/helpers
load ../own-policy

FUSE=(--cap-add SYS_ADMIN --device /dev/fuse --security-opt apparmor=unconfined)
REMAPPED='read -r _ outside _ </proc/self/uid_map; [ "$outside" != 0 ]'

setup_file() {
	local name
	[ "${REDOUBT_VM:-}" != 1 ] || modprobe --all fuse tun
	for name in dev fuse sidecar; do install_policy docker --policy "$EXAMPLES/$name.json"; done
	reload_docker redoubt-sidecar
}

# under POLICY [FLAG...] <<SCRIPT
under() {
	RUNTIME=redoubt-$1 once "${@:2}" "$DEBIAN" sh -euc "$(cat)"
}

@test "dev: a user has sudo, debuggers and ping, and root is remapped" {
	local script="$REMAPPED"'
		useradd dev; echo "dev ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/dev
		exec setpriv --reuid dev --regid dev --clear-groups sh -ec "
			sudo -n id -u
			strace -o /tmp/calls true; grep -c ^execve /tmp/calls
			gdb -batch -ex run /bin/true 2>&1 | grep -Eo \"Error.*|exited normally\"
			sleep 100 & sudo gdb -batch -p \$! 2>&1 | grep -o detached
			ping -qc 1 127.0.0.1 | grep -o \"1 received\""'
	prints $'0\n1\nexited normally\ndetached\n1 received' \
		under dev --cap-add SYS_PTRACE --security-opt seccomp=unconfined <<<"$script"
	refuses "no new privileges" under persistent <<<"$script"
}

@test "fuse: a remapped root mounts a file system that exec sees too, and can undo none of its own mounts" {
	RUNTIME=redoubt-fuse start box "${FUSE[@]}" "$DEBIAN" sleep 1000
	docker exec box sh -ec "$REMAPPED"'; mkdir /tmp/from /tmp/to; bindfs /tmp/from /tmp/to'
	prints hello docker exec box sh -ec 'echo hello >/tmp/to/file; cat /tmp/from/file'
	docker exec box fusermount3 -u /tmp/to
	run -32 docker exec box mount -o remount,bind,rw /
	run -32 docker exec box umount /proc/sys
	refuses "Read-only" docker exec box touch /file
}

@test "sidecar: it filters, routes and captures the traffic of a hardened container" {
	RUNTIME=redoubt start web "$BUSYBOX" sh -c "$SERVE_HELLO"
	eventually prints hello docker exec web wget -qO- 127.0.0.1
	under sidecar --network container:web --cap-add NET_ADMIN --device /dev/net/tun <<-'END'
		rule="-t nat -A OUTPUT -p tcp --dport 81 -j REDIRECT --to-ports 80"
		iptables-nft $rule || iptables-legacy $rule
		ip tuntap add tun7 mode tun
		ip link set tun7 up
		ip route add 192.0.2.0/24 dev tun7
		ping -qc 100 -i 0.2 127.0.0.1 >/dev/null &
		tcpdump -i lo -c 1 icmp
	END
	prints hello docker exec web wget -qO- 127.0.0.1:81
}

@test "the policy that ends Docker's error is installed in one step, and works" {
	local flags=(--cap-add NET_ADMIN --device /dev/net/tun --volume /etc:/host:ro)
	local script='ip tuntap add tun7 mode tun; iptables-nft -L || iptables-legacy -L; cat /host/passwd'
	run -125 under hardened "${flags[@]}" <<<"$script"
	expect_in "$output" /dev/net/tun
	grep -o '{"version".*}' <<<"$output" | install_policy docker --policy - --name advised
	reload_docker redoubt-advised
	under advised "${flags[@]}" <<<"$script"
}
