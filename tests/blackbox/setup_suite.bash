# shellcheck shell=bash
# Runs once before any test: makes the root file system and the config that all tests start from.

setup_suite() {
	local checkout
	if [ "${REDOUBT_BOX:-}" != 1 ]; then
		echo "These tests run a container runtime as root. Start them through tests/tools/box." >&2
		return 1
	fi
	checkout=$(realpath "${BASH_SOURCE[0]%/*}/../..")
	REDOUBT=$(realpath --no-symlinks "${REDOUBT:-$checkout/build/redoubt}")
	PROBE=$(realpath "${PROBE:-$checkout/build/tests/blackbox/probe}")
	TEMPLATE=$BATS_SUITE_TMPDIR/template
	PATIENCE=${REDOUBT_VM:+60}
	PATIENCE=${PATIENCE:-10}
	BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-$((PATIENCE * 6))}
	export REDOUBT PROBE TEMPLATE PATIENCE BATS_TEST_TIMEOUT BASE_CONFIG

	# Remapped and rootless containers must be able to reach their bundles.
	chmod 755 "$BATS_RUN_TMPDIR"
	umask 022
	"$checkout/tests/tools/busybox-rootfs" "$TEMPLATE/rootfs"
	cp "$PROBE" "$TEMPLATE/rootfs/bin/probe"
	# Tests get hard links to the template, so files that they edit are written anew for each.
	rm "$TEMPLATE"/rootfs/etc/{passwd,group}
	mkdir "$TEMPLATE"/{rootfs/mnt,rootfs/shared,state}
	mkdir -m 777 "$TEMPLATE/shared"
	mkfifo "$BATS_SUITE_TMPDIR/silence"

	"$REDOUBT" spec --bundle "$BATS_SUITE_TMPDIR"
	BASE_CONFIG=$(jq -c '.process += {terminal: false, args: ["/bin/sh", "-e", "/main.sh"]}' \
		"$BATS_SUITE_TMPDIR/config.json")
}
