# shellcheck shell=bash
# What the tests of checkpoint and restore load, on top of the black-box helpers. Run them with
#
#     tests/tools/with-criu bats tests/checkpoint
#
#     next_kind [KIND...]       as next_policy. A KIND is compat, or a built-in policy that gets the
#                               key "checkpoint", or "unmapped": hardened without its remap. One with
#                               a remap is passed over where CRIU cannot save it.
#     need_remap                skips there
#     keyed KIND [MEMBERS]      uses that policy, with more JSON members
#     begin [FILTER]            starts a shell whose memory holds a $token, with /shared, and the
#                               config's FILTER. Sets $PID and $LOG.
#     piped ARG...              `rt`, with pipes as the container's streams; they lead to $LOG
#     ask SCRIPT                has that shell run the script itself, and sets $output
#     resume [OPTION...]        `restore --detach`; sets $PID and $LOG
#     expect_same_shell         it still knows its token

# shellcheck source=tests/blackbox/helpers.bash
. "${BASH_SOURCE[0]%/*}/../blackbox/helpers.bash"

# The number of flock(2), for `probe call`.
# shellcheck disable=SC2034
if [ "$HOSTTYPE" = x86_64 ]; then FLOCK=73; else FLOCK=32; fi

# CRIU needs CAP_SYS_RESOURCE to read another user's limits, and for the pipes of lazy pages.
has_sys_resource() {
	local status
	slurp status /proc/self/status
	[[ $status =~ CapEff:.([0-9a-f]+) ]] && ((0x${BASH_REMATCH[1]} >> 24 & 1))
}

need_remap() {
	has_sys_resource || skip "CRIU needs CAP_SYS_RESOURCE for a remapped container"
}

keyed() {
	local parent=$1 members=${2:+, $2}
	[ "$1" != unmapped ] || parent=hardened members+=', "remap": false'
	[[ $1 != untrusted || $members == *deadline* ]] || members+=', "deadline": "10m"'
	own_policy "{\"extends\": \"$parent\", \"checkpoint\": true$members}"
}

next_kind() {
	local kind kinds=()
	[ $# -gt 0 ] || set -- compat hardened
	for kind; do
		if [[ $kind == @(compat|unmapped) ]] || has_sys_resource; then kinds+=("$kind"); fi
	done
	[ ${#kinds[@]} != 0 ] || need_remap
	next_policy "${kinds[@]/#unmapped/hardened}" || return
	POLICY=${kinds[ROUND - 1]}
	[ "$POLICY" = compat ] || keyed "$POLICY"
}

piped() {
	LOG=$BATS_TEST_TMPDIR/log.$((++CALLS))
	: >"$LOG"
	status=0
	"${RT[@]}" "$@" > >(exec cat >>"$LOG" 3>&- 4>&-) 2>&1 3>&- 4>&- || status=$?
	[ "$status" = 0 ] || { wait $! || true; fail "exit status $status from: $*" "$(<"$LOG")"; }
}

begin() {
	config "share | ${1:-.}"
	main 'set +e; token=$(cat /proc/sys/kernel/random/uuid); trap ". /shared/question" USR1
		sleep 9999 & echo "ready $token"; while :; do wait; done'
	piped run --detach --pid-file "$WORK/pid" "$ID"
	slurp PID "$WORK/pid"
	wait_until ready_or_gone
	slurp TOKEN "$LOG"
	expect_match "$TOKEN" '^ready [-0-9a-f]{36}$'
}

ask() {
	local mark=question$((++CALLS))
	printf '%s\n' "echo '<$mark>'" "$1" "echo '</$mark>'" >"$WORK/shared/question"
	kill -USR1 "$PID"
	poll has_text "$LOG" "</$mark>" || fail "no answer to: $1" "$(<"$LOG")"
	slurp output "$LOG"
	output=${output#*"<$mark>"$'\n'}
	output=${output%"</$mark>"*}
	output=${output%$'\n'}
}

resume() {
	piped restore --detach --pid-file "$WORK/pid" "$@" "$ID"
	slurp PID "$WORK/pid"
}

expect_same_shell() {
	ask 'echo "ready $token"'
	expect "$output" "$TOKEN"
}
