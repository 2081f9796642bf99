# shellcheck shell=bash
# Writing configs and calling the runtime. The manual is at the top of helpers.bash.

# Sets $JSON to what jq makes of the default config, one line for each result.
filter_config() {
	local key=$*
	declare -gA CONFIGS
	if [ -z "${CONFIGS[$key]:-}" ]; then
		JSON=$(jq -c -L "$HERE/lib" "${@:1:$#-1}" "include \"config\"; ${*: -1}" <<<"$BASE_CONFIG") ||
			fail "jq refused: $*"
		CONFIGS[$key]=$JSON
	fi
	JSON=${CONFIGS[$key]}
}

config() {
	filter_config "$@"
	echo "$JSON" >"$WORK/config.json"
}

main() {
	printf '%s\n' "$1" >"$WORK/rootfs/main.sh"
}

# The command runs in the background because bash holds back a test's timeout until a foreground
# one ends. Descriptors 3 and 4 are bats's, which waits for all who hold them.
capture() {
	CAPTURED=$BATS_TEST_TMPDIR/call.$((++CALLS))
	status=0
	"$@" <&0 >"$CAPTURED.out" 2>"$CAPTURED.err" 3>&- 4>&- &
	wait $! || status=$?
	slurp output "$CAPTURED.out"
	slurp stderr "$CAPTURED.err"
	# shellcheck disable=SC2034
	mapfile -t lines <"$CAPTURED.out"
	local command=$*
	printf '%s\n' "\$ ${command/"${RT[*]}"/redoubt} (status $status)" \
		${output:+"${output:0:2000}"} ${stderr:+"${stderr:0:2000}"}
}

rt() {
	capture "${RT[@]}" "$@"
	[ "$status" = 0 ] || fail "exit status $status from: $*"
}

# The text log quotes its message, which TEXT need not spell out.
rt_fails() {
	capture "${RT[@]}" "${@:3}"
	[ "$status" = "$1" ] || fail "exit status $status, not $1, from: ${*:3}"
	expect_in "${stderr//\\\"/\"}" "$2"
}

run_script() {
	main "$1"
	rt run "$ID"
}

exec_script() {
	rt exec "${@:2}" "$ID" sh -ec "$1"
}

ready_or_gone() {
	has_text "$LOG" ready || gone "$PID"
}

launch() {
	rt run --detach --pid-file "$WORK/pid" "${@:2}" "${1:-$ID}"
	LOG=$CAPTURED.out
	slurp PID "$WORK/pid"
	wait_until ready_or_gone
	has_text "$LOG" ready || fail "the container ended early:" "$(cat "$LOG" "$CAPTURED.err")"
}

expect_refusals() {
	local row filters='' texts=() configs index
	while read -r row; do
		filters+="(${row% => *}), "
		texts+=("${row##* => }")
	done
	filter_config "${filters%, }"
	mapfile -t configs <<<"$JSON"
	expect "${#configs[@]}" "${#texts[@]}"
	for index in "${!texts[@]}"; do
		row=${configs[index]}
		[[ ! $row =~ \"raw:([^\"]*)\" ]] || row=${row/"${BASH_REMATCH[0]}"/${BASH_REMATCH[1]}}
		echo "$row" >"$WORK/config.json"
		rt_fails 1 "${texts[index]}" create "$ID" </dev/null
		[ ! -e "$WORK/state/$ID" ] || fail "state was left behind"
	done
	expect_nothing_left
}

expect_state() {
	rt state "${2:-$ID}"
	expect_in "${output//[[:space:]]/}" "\"status\":\"$1\""
}

cgroup_of() {
	local controllers path
	while IFS=: read -r _ controllers path; do
		if have v2; then
			CGROUP=/sys/fs/cgroup$path
			return
		elif [[ ,$controllers, == *,"$1",* ]]; then
			CGROUP=/sys/fs/cgroup/$1$path
			return
		fi
	done <"/proc/${2:-$PID}/cgroup"
	fail "no $1 cgroup for process ${2:-$PID}"
}

expect_cgroup() {
	local pair
	for pair; do
		cgroup_of "${pair%%.*}"
		expect_file "$CGROUP/${pair%%=*}" "${pair#*=}"
	done
}

expect_v1_limit() {
	case $1 in
	memory) expect_cgroup "memory.limit_in_bytes=${2/max/9223372036854771712}" ;;
	swap) expect_cgroup "memory.memsw.limit_in_bytes=${2/max/9223372036854771712}" ;;
	cpu)
		local quota=${2%/*}
		expect_cgroup "cpu.cfs_quota_us=${quota/max/-1}" "cpu.cfs_period_us=${2#*/}"
		;;
	burst) expect_cgroup "cpu.cfs_burst_us=$2" ;;
	*) expect_cgroup "$1=$2" ;;
	esac
}

expect_v2_limit() {
	case $1 in
	memory) expect_cgroup "memory.max=$2" ;;
	swap)
		local memory swap=$2
		cgroup_of memory
		slurp memory "$CGROUP/memory.max"
		[ "$swap" = max ] || swap=$((swap - memory))
		expect_cgroup "memory.swap.max=$swap"
		;;
	cpu) expect_cgroup "cpu.max=${2/\// }" ;;
	burst) expect_cgroup "cpu.max.burst=$2" ;;
	*) expect_cgroup "$1=$2" ;;
	esac
}

expect_limits() {
	local pair version=v1
	have v1 || version=v2
	for pair; do
		"expect_${version}_limit" "${pair%%=*}" "${pair#*=}"
	done
}

find_keeper() {
	KEEPER=$(($(od -An -td4 -j4 -N4 "$WORK"/state/*/keeper.tally)))
	expect_file "/proc/$KEEPER/comm" redoubt-keeper
}
