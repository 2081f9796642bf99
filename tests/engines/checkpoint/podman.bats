#!/usr/bin/env bats
# Podman moves a running Redis through an archive.

load helpers

setup_file() {
	podman load --quiet <"$("${BATS_TEST_DIRNAME%/*/*}/tools/redis-image")"
	keyed_policy podman movable
	keyed_policy podman unmapped '"remap": false'
}

pm() { podman "$@" 3>&-; }

teardown() { pm rm --all --force --time 0; }

# migrate RUNTIME: leaves the restored container as "box".
migrate() {
	pm --runtime "$1" run --pull never --detach --name box "$REDIS"
	fill pm exec box
	IDS=$(pm exec box cat /proc/1/uid_map)
	pm container checkpoint --export "$BATS_TEST_TMPDIR/box.tar" --compress none box
	pm rm box
	pm container restore --import "$BATS_TEST_TMPDIR/box.tar"
	prints "$KEPT" recall pm exec box
	expect_in "$(pm inspect --format '{{.OCIRuntime}}' box)" "$1"

	# Its network and its log work too.
	exec 5<>"/dev/tcp/$(pm inspect --format '{{.NetworkSettings.IPAddress}}' box)/6379"
	printf 'dbsize\r\nquit\r\n' >&5
	prints $':1000\n+OK' cat <&5
}

stop_cleanly() {
	pm stop box
	prints 0 pm wait box
	expect_in "$(pm logs box)" "ready to exit"
}

@test "export and import keep Redis's memory under compat" {
	migrate redoubt-compat
	stop_cleanly
}

@test "export and import keep Redis's memory under a hardened policy, with new ids" {
	need_remap
	migrate redoubt-movable
	expect_hardened pm exec box
	[ "$(pm exec box cat /proc/1/uid_map)" != "$IDS" ]
	stop_cleanly
}

@test "without a remap too, and a container is restored in place" {
	migrate redoubt-unmapped
	pm container checkpoint box
	pm container restore box
	prints "$KEPT" recall pm exec box
	pm cp box:/tmp/note "$BATS_TEST_TMPDIR/note"
	prints note cat "$BATS_TEST_TMPDIR/note"
	stop_cleanly
}

@test "without the key, Podman passes the refusal on, and the container runs on" {
	pm --runtime redoubt run --pull never --detach --network none --name box "$BUSYBOX" sleep 1000
	refuses 'set "checkpoint": true' pm container checkpoint box
	pm exec box true
}
