#!/usr/bin/env bats
# Podman, as root, with the runtime redoubt-gvisor.

load ../helpers
load runsc

pm() { podman --runtime redoubt-gvisor "$@" 3>&-; }

setup_file() {
	install_runsc
}

teardown() {
	pm rm --all --force --time 0
}

@test "a container runs on gVisor, with its streams and its exit code" {
	run -37 pm run --pull never --rm --network none --interactive "$BUSYBOX" sh -c 'uname -r; cat; exit 37' <<<in
	expect "$output" "$GVISOR"$'\nin'
	run -127 pm run --pull never --rm --network none "$BUSYBOX" no-such-program
}

@test "exec, cp and stop reach it" {
	pm run --pull never --detach --network none --name box "$BUSYBOX" sh -c "$IDLE"
	eventually prints ready pm logs box
	prints "$GVISOR" pm exec box uname -r
	echo copied >"$BATS_TEST_TMPDIR/file"
	pm cp "$BATS_TEST_TMPDIR/file" box:/tmp/file
	prints copied pm exec box cat /tmp/file
	pm stop box
	prints 42 pm wait box
}
