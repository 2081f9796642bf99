#!/usr/bin/env bats
# `explain --all` on Podman's containers. One lane runs this as root, and one rootless.

load ../helpers

pm() { podman "$@" 3>&-; }
teardown() { pm rm --all --force --time 0; }

explain() {
	local program=("$REDOUBT")
	[ -z "${PODMAN_USER:-}" ] || program=(setpriv --reuid "$PODMAN_USER" --regid "$PODMAN_USER" --clear-groups
		env "XDG_RUNTIME_DIR=/run/user/$(id -u "$PODMAN_USER")" /opt/runtime/redoubt)
	"${program[@]}" explain "$@"
}

survey() {
	explain --all --format json |
		jq -r '.containers[] | [.engine, .name, .runtime, .policy, .stricter[0].obstacles[].path // empty] | join(" ")'
}

@test "explain --all lists each container once, under whatever runtime" {
	local run=(run --pull never --detach --network none --name)
	pm --runtime runc "${run[@]}" quiet "$BUSYBOX" sleep 1000
	pm --runtime runc "${run[@]}" writer "$BUSYBOX" sleep 1000
	pm --runtime runc "${run[@]}" admin --cap-add SYS_TIME "$BUSYBOX" sleep 1000
	pm --runtime redoubt "${run[@]}" moved "$BUSYBOX" sleep 1000
	pm exec writer sh -c 'echo x >/home/db'
	pm exec --detach quiet sleep 1000
	prints 'podman admin runc compat
podman moved redoubt hardened
podman quiet runc hardened
podman writer runc persistent /home' survey
	expect_in "$(explain moved)" "(moved, sleep): running."
	[ -z "${PODMAN_USER:-}" ] ||
		expect_in "$("$REDOUBT" explain --all)" "the rootless containers of uid $(id -u "$PODMAN_USER")"
}
