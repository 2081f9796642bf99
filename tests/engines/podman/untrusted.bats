#!/usr/bin/env bats
# The policy untrusted under Podman, where a rootless caller cannot load the traffic filter.

load ../helpers

untrusted() { podman --runtime redoubt-untrusted run --pull never --rm "$@" 3>&-; }

@test "untrusted runs without a network, and an anonymous volume does not lift its cap" {
	prints 65534 untrusted --network none "$BUSYBOX" id -u
	refuses "No space left" untrusted --network none --volume /tmp "$BUSYBOX" \
		dd if=/dev/zero of=/tmp/a bs=1M count=100
}

@test "with a network, untrusted runs for root, and tells another user the way out" {
	if [ -n "${PODMAN_USER:-}" ]; then
		refuses "run with --network none" untrusted "$BUSYBOX" true
	else
		untrusted "$BUSYBOX" true
	fi
}
