# shellcheck shell=bash
# For the tests of `sandbox`, after helpers.bash. Each test also fails if a job's state or cgroup is left.
#
#     job STATUS ARG...         `sandbox --result result.json ARG...`, which must exit with STATUS.
#                               The time limit is generous unless ARG sets one.
#     expect_result CONDITION...
#                               `expect_json` of the last job's result
#     start_job ARG...          the same in the background, until it prints "ready" to job.out
#     await_job STATUS

eval "bundle_$(declare -f setup)"

setup() {
	bundle_setup
	RT=("$REDOUBT" --root "$WORK/state")
	defer no_job_left
}

no_job_left() {
	LEFT=$(find /sys/fs/cgroup "$WORK/state" /run/redoubt.d/jobs -name '*sandbox-*' -prune 2>/dev/null) || true
	[ -z "$LEFT" ] || { echo "left behind: $LEFT" && false; }
}

job() {
	capture "${RT[@]}" sandbox --timeout "$((PATIENCE * 5))" --result "$WORK/result.json" "${@:2}"
	[ "$status" = "$1" ] || fail "exit status $status, not $1"
}

expect_result() {
	local result
	slurp result "$WORK/result.json" || fail "there is no result"
	expect_json "$result" "$@"
}

start_job() {
	spawn "$WORK/job.out" "${RT[@]}" sandbox --timeout "$((PATIENCE * 5))" \
		--result "$WORK/result.json" "$@"
	wait_until has_text "$WORK/job.out" ready
}

await_job() {
	status=0
	wait "$SPAWNED" || status=$?
	expect "$status" "$1"
}

require_program() {
	[ -x "/usr/bin/$1" ] || skip "needs /usr/bin/$1"
}
