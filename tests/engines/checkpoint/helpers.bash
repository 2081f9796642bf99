# shellcheck shell=bash
# What the engines' tests of checkpoint and restore share. They need tests/tools/with-criu.

load ../helpers
load ../own-policy

# shellcheck disable=SC2034
REDIS=localhost/redis:test

# keyed_policy ENGINE NAME MEMBERS: registers redoubt-NAME, which is hardened with checkpoints allowed.
keyed_policy() {
	echo "{\"version\": 1, \"extends\": \"hardened\", \"checkpoint\": true${3:+, $3}}" >"$BATS_FILE_TMPDIR/$2.json"
	install_policy "$1" --policy "$BATS_FILE_TMPDIR/$2.json"
}

# CRIU reads another user's resource limits, which takes CAP_SYS_RESOURCE.
need_remap() {
	(($(sed -n 's/^CapEff:\t/0x/p' /proc/self/status) >> 24 & 1)) ||
		skip "CRIU needs CAP_SYS_RESOURCE for a remapped container"
}

# fill COMMAND...: "COMMAND sh -c SCRIPT" runs beside Redis. Gives it keys that only its memory
# holds, and writes a file. Sets $KEPT to what `recall` must print from then on.
fill() {
	eventually prints PONG "$@" redis-cli ping
	"$@" sh -ec 'seq 1000 | sed "s/.*/set key& value&/" | redis-cli >/dev/null; echo note >/tmp/note'
	KEPT=$(recall "$@")
	expect_in "$KEPT" $'1000\nvalue777\nnote\nrun_id:'
}

# A Redis that was started anew has another run_id.
recall() {
	"$@" sh -ec 'redis-cli dbsize; redis-cli get key777; cat /tmp/note; redis-cli info server | grep -o "run_id:[0-9a-f]*"'
}
