# shellcheck shell=bash
# What the reliability tests load, on top of the black-box helpers. STRESS=1 chooses the long forms;
# POLICIES then narrows those that are killed, and ERRORS those that calls fail with.
#
#     size QUICK LONG           sets $SIZE to one of the two
#     note_host                 remembers the processes, mounts and cgroups that there are now
#     expect_clean_host WHEN    they are the same again, and there is no lease and no state
#     note_layers               runs layers.sh in an undisturbed container, and keeps what it printed
#     expect_whole_or_refused WHEN
#                               the last `attempt` printed the same, or gave an error and ran nothing
#     attempt COMMAND...        a silent `capture`, for loops
#     must ARG...               the runtime, likewise, which must succeed
#     figure TEXT...            prints it even when the test passes
#     disturbed N ACTION ARG... the runtime under programs/disturb.c; sets $CALL to the Nth's name
#     sweep SAMPLES TRIAL...    runs `TRIAL... N` for each N that `TRIAL... 0` counted in $TOTAL. The
#                               quick form takes about SAMPLES of them, from an offset that SEED sets.

# shellcheck source=tests/blackbox/helpers.bash
. "${BASH_SOURCE[0]%/*}/../blackbox/helpers.bash"

PROGRAMS=${PROBE%/*}/../reliability
LEASES=/run/redoubt.d/leases.v1

size() {
	if [ "${STRESS:-}" = 1 ]; then SIZE=$2; else SIZE=$1; fi
}

figure() {
	echo "# $*" >&3
}

# Each call has files of its own, since a detached container goes on writing to them.
attempt() {
	local file=$BATS_TEST_TMPDIR/call.$((++CALLS))
	status=0
	timeout --foreground --signal KILL $((PATIENCE * 2)) "$@" \
		>"$file.out" 2>"$file.err" 3>&- 4>&- || status=$?
	slurp output "$file.out"
	slurp stderr "$file.err"
}

must() {
	attempt "${RT[@]}" "$@"
	[ "$status" = 0 ] || fail "${WHEN:-}" "exit status $status from: $*" "$stderr"
}

disturbed() {
	: >"$WORK/report"
	attempt "$PROGRAMS/disturb" "$WORK/report" "$1" "$2" "${RT[@]}" "${@:3}"
	read -r TOTAL CALL <"$WORK/report" || fail "$2 at call $1 of $3: it hangs" "$stderr"
	WHEN="$2 at call $1 ($CALL) of $3"
}

sweep() {
	local total step n trials=0 failures=0
	"${@:2}" 0
	total=$TOTAL
	((total > 10)) || fail "only $total calls were counted"
	size $((total / $1 + 1)) 1
	step=$SIZE
	for ((n = 1 + ${SEED:-0} % step; n <= total; n += step)); do
		trials=$((trials + 1))
		# One run shows every fault, as far as the host can be cleaned for the next trial.
		("${@:2}" "$n") && continue
		((++failures < 30)) || break
		must delete --force "$ID"
		note_host
	done
	output=''
	((failures == 0)) || fail "$failures of $trials trials failed: ${*:2}"
	figure "$POLICY, ${*:2}: $trials trials of $total"
}

describe_host() {
	local entry mounts found=()
	shopt -s nullglob globstar
	for entry in /proc/[0-9]*; do
		[[ " $OWN_PROCESSES /proc/$BASHPID " == *" $entry "* ]] || gone "${entry#/proc/}" || found+=("$entry")
	done
	found+=(/sys/fs/cgroup/**/*"$ID"*/ "$LEASES"/[0-9]* "$WORK"/state/* "$WORK"/state/.[!.]*)
	shopt -u nullglob globstar
	mapfile -t mounts </proc/self/mounts
	HOST="${#mounts[@]} mounts ${found[*]}"
}

note_host() {
	local processes=(/proc/[0-9]*)
	OWN_PROCESSES=${processes[*]}
	describe_host
	CLEAN_HOST=$HOST
}

host_is_clean() {
	describe_host
	[ "$HOST" = "$CLEAN_HOST" ]
}

expect_clean_host() {
	poll host_is_clean || fail "$1" "--- left" "$HOST" "--- at first" "$CLEAN_HOST" "$stderr" "$(ps -eo pid,ppid,stat,comm)"
}

# The config has a filter and limits of its own, so that compat has layers to lose too.
layered_config() {
	cp "$BATS_TEST_DIRNAME/layers.sh" rootfs/main.sh
	config --arg namespaces "$(stat -L -c %i /proc/self/ns/* | xargs)" '
		.process.env += ["HOST_NAMESPACES=" + $namespaces]
		| .process.oomScoreAdj = 900
		| .process.user = {uid: 7, gid: 8, additionalGids: [9], umask: 63}
		| bind("shared"; "/shared"; "rbind ro nosuid")
		| limits({pids: {limit: 50}, memory: {limit: 67108864}, cpu: {quota: 50000, period: 100000}})
		| seccomp([{names: ["chroot"], action: "SCMP_ACT_ERRNO"}])'
}

note_layers() {
	layered_config
	must run "$ID"
	LAYERS=$output
	expect_in "$LAYERS" "pid 1 in /" $'Seccomp:\t2' $'NoNewPrivs:\t1' "pids.max 50" "member of" \
		" /proc/sys ro," " /shared ro,nosuid" "/proc/1/fd/2" end
	expect_not_in "$LAYERS" "ns/mnt is the host's"
	[ "$POLICY" = compat ] || expect_in "$LAYERS" "uid_map 0 remapped" "max_user_namespaces 0"
	[ "$POLICY" != untrusted ] || expect_in "$LAYERS" "Operation not permitted"
	note_host
}

# A fault may also come after the program has begun, cut its output short, and so send it SIGPIPE.
expect_whole_or_refused() {
	[[ $LAYERS == "$output"* ]] ||
		fail "$1: status $status, and other layers" "$stderr" "$(diff <(echo "$LAYERS") - <<<"$output" | head)"
	[[ $status != 0 || $output != "$LAYERS" ]] || return 0
	# The keeper has no stderr. When it cannot wait, it ends the container.
	[[ $POLICY != untrusted || $status != 137 || $WHEN != *" ("@(ppoll|poll)") "* ]] || return 0
	[[ -n $stderr && $status == @(0|1|141|255) ]] || fail "$1: status $status, and no clear error" "$stderr"
}
