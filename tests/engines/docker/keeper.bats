#!/usr/bin/env bats
# Deadlines and the audit log, under Docker.

load helpers

setup() {
	LOG=/var/log/small/audit.log
	mkdir -p /etc/redoubt /var/log/small
	mount -t tmpfs -o size=16k tmpfs /var/log/small
	echo "{\"audit_log\": \"$LOG\"}" >/etc/redoubt/config.json
}

eval "docker_$(declare -f teardown)"

teardown() {
	docker_teardown
	rm /etc/redoubt/config.json
	umount /var/log/small
}

# All that a container has on the host.
traces() {
	find /run/redoubt.d/leases.v1 -mindepth 1 -type d 2>/dev/null
	find /sys/fs/cgroup -regextype egrep -regex '.*[0-9a-f]{64}.*' -prune
	pgrep --list-name 'containerd-shim|^redoubt' || true
}

@test "the audit log has an update, an exec and the verdict of a deadline" {
	RUNTIME=redoubt-untrusted idle box
	docker update --pids-limit 20 box
	docker exec box true
	prints 137 docker wait box
	eventually prints $'start 64 null\nupdate 20 null\nexec 20 null\nend 20 timeout' \
		jq -r '"\(.event) \(.layers.pids) \(.verdict)"' "$LOG"
	eventually prints '' traces
}

@test "a start that fails for a full audit disk leaves nothing" {
	head -c 16k /dev/zero >"$LOG"
	refuses "no space left" start box "$BUSYBOX" sleep 1000
	eventually prints '' traces
	rm "$LOG"
	docker start box
	prints running field box .State.Status
}

@test "inside a container that is not privileged, redoubt names the cause" {
	local inside=(--runtime runc -v /usr:/usr:ro -v /lib:/lib:ro -v "${REDOUBT%/*}:/redoubt:ro")
	[ ! -d /lib64 ] || inside+=(-v /lib64:/lib64:ro)
	run -1 once "${inside[@]}" "$BUSYBOX" /redoubt/redoubt check
	expect_in "$output" "without CAP_SYS_ADMIN"
	[[ $output != *"delete --force"* && $output != *Linux* ]] || fail "$output"
}
