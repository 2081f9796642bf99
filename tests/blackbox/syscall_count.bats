#!/usr/bin/env bats
# Times do not repeat, but the number of system calls in a start does. Each ceiling is a little
# above the count: lower it with a gain, and raise it only for a reason.

load helpers

# expect_calls V1 V2 ARG...: the runtime and its children make at most that many calls.
expect_calls() {
	local ceiling=$1 count
	have v1 || ceiling=$2
	capture strace --follow-forks --summary-only --summary-columns calls,name --output calls \
		"${RT[@]}" "${@:3}"
	expect "$status" 0
	count=$(awk '$2 == "total" { print $1 }' calls)
	echo "# $3 made $count system calls" >&3
	((count > 0 && count <= ceiling)) || fail "$count calls, and the ceiling is $ceiling" "$(<calls)"
}

# bats test_tags=kernel
@test "a hardened start with Docker's profile and limits makes few system calls" {
	! grep -q __asan_init "$REDOUBT" || skip "the sanitizers make calls of their own"
	use_policy hardened
	# shellcheck disable=SC2016
	config --slurpfile docker "$HERE/../data/engines/docker-plain.config.json" '
		args(["/bin/true"]) | .linux.seccomp = $docker[0].linux.seccomp
		| limits({pids: {limit: 256}, memory: {limit: 536870912}})'
	# The first start fills the filter cache.
	rt run "$ID"
	expect_calls 1180 1050 run "$ID"
}
