#!/usr/bin/env bats
# `explain --all` on Docker's containers, most of which run under runc.

load helpers
load ../own-policy

# shellcheck disable=SC2034
RUNTIME=runc

# busy NAME SCRIPT [FLAG...]: a container that has run the script, and waits.
busy() {
	start "$1" "${@:3}" "$BUSYBOX" sh -c "$2; $IDLE"
	eventually prints ready docker logs "$1"
}

survey() { "$REDOUBT" explain --all --format json | jq -rc "$1"; }

@test "each container gets the strictest policy that fits, with what stands in the way of the next" {
	local volume=/opt/volume
	mkdir "$volume" "$BATS_TEST_TMPDIR/plain"
	mount -t ramfs ramfs "$volume"
	busy a-quiet 'echo x >/tmp/file' --volume "$BATS_TEST_TMPDIR/plain:/new/data" --workdir /new/work
	busy b-writer 'echo x >/home/db; echo x >/etc/app.conf'
	busy c-admin true --cap-add NET_ADMIN --pid host
	busy d-volume true --volume "$volume:/data"
	RUNTIME=redoubt busy e-hardened 'echo x >/tmp/file'
	RUNTIME=redoubt-ephemeral busy f-ephemeral 'echo x >/home/db'
	docker create --pull never "$BUSYBOX" true
	once "$BUSYBOX" true
	prints 'a-quiet runc hardened job
b-writer runc persistent write:/etc write:/home
c-admin runc compat refusal refusal
d-volume runc compat volume:/data
e-hardened redoubt hardened job
f-ephemeral redoubt-ephemeral persistent unknown' survey '.containers[] | [.name, .runtime, .policy,
		(.stricter[0].obstacles[] | [.kind, .path // empty] | join(":"))] | join(" ")'
	run -0 "$REDOUBT" explain --all
	umount "$volume"
	expect_in "$output" "$(field a-quiet .Id | cut -c -12)  runc"
	expect_in "$output" 'it wrote data in "/home"'
	expect_in "$output" "it refuses the capability CAP_NET_ADMIN"
	expect_in "$output" "What this cannot know:"
	run -0 "$REDOUBT" explain "$(field e-hardened .Id | cut -c -12)"
	expect_in "$output" "(e-hardened, sh): running."
	docker rm --force e-hardened
	run -0 "$REDOUBT" explain --format json e-hardened
	expect "$(jq -r '"\(.name) \(.status)"' <<<"$output")" "e-hardened stopped"
}

@test "the policy that it offers runs the workload, and asking changed nothing" {
	local work='echo x >/home/db; ip link set lo mtu 1400' before
	busy box "$work" --cap-add NET_ADMIN
	state() { find /run/redoubt* /run/docker/containerd/daemon /var/lib/docker/overlay2/*/diff/home -printf '%p %C@\n' 2>&1; cat /proc/self/mounts; }
	before=$(state)
	survey '.containers[0].stricter[] | select(.policy == "hardened").own_policy' >"$BATS_TEST_TMPDIR/surveyed.json"
	expect "$(state)" "$before"
	install_policy docker --policy "$BATS_TEST_TMPDIR/surveyed.json"
	reload_docker redoubt-surveyed
	RUNTIME=redoubt-surveyed once --cap-add NET_ADMIN "$BUSYBOX" sh -ec "$work; ! touch /etc/file"
}
