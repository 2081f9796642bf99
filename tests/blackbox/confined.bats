#!/usr/bin/env bats
# The runtime under limits of its own: inside a container, behind a filter, in a cgroup with a past.

load helpers

# Runs the runtime in a mount namespace whose cgroups are read-only, as Docker makes them.
with_read_only_cgroups() {
	# shellcheck disable=SC2016
	RT=(unshare --mount sh -ec 'for point in $(findmnt -nl -t cgroup,cgroup2 -o TARGET); do
		mount -o remount,bind,ro "$point"; done; exec "$@"' - "$@" "${RT[@]}")
}

@test "in a container that is not privileged, the error names the cause" {
	while next_policy; do
		with_read_only_cgroups setpriv --bounding-set -sys_admin
		rt_fails 1 "without CAP_SYS_ADMIN" run "$ID"
		expect_not_in "$stderr" "delete --force"
		rt_fails 1 "" check
		expect_in "$output" "without CAP_SYS_ADMIN" --privileged
		expect_not_in "$output$stderr" "Linux"
		expect_nothing_left
	done
}

@test "where cgroups are read-only, the error says so and nothing is left" {
	with_read_only_cgroups
	rt_fails 1 "read-only file system" run "$ID"
	expect_not_in "$stderr" "delete --force"
	expect_nothing_left
}

# The keeper is born as the container is, but its deadline must not cut a slow test short.
with_time() {
	[ "$POLICY" = compat ] || own_policy '{"extends": "untrusted", "deadline": "1h"}'
}

# expect_in_own_cgroups: those of a process that the runtime was just asked to start.
expect_in_own_cgroups() {
	expect_in "$output" "0::/"
	expect "$(grep -v "$ID" <<<"$output")" ""
}

# bats test_tags=kernel
@test "containers start and take processes where a filter denies clone3" {
	local error runtime
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
	while next_policy compat untrusted; do
		with_time
		runtime=("${RT[@]}")
		config 'without_namespace("cgroup") | .mounts |= map(select(.type != "cgroup"))'
		launch "$ID-kept"
		main 'cat /proc/self/cgroup'
		for error in ENOSYS EPERM; do
			RT=(strace --follow-forks --output /dev/null --seccomp-bpf --trace clone3
				--inject "clone3:error=$error" "${runtime[@]}")
			rt run "$ID"
			[ "$POLICY" != compat ] || expect_in_own_cgroups
			rt exec "$ID-kept" cat /proc/self/cgroup
			[ "$POLICY" != compat ] || expect_in_own_cgroups
		done
		RT=("${runtime[@]}")
	done
}

# bats test_tags=kernel
@test "containers start from a cgroup that was once killed" {
	local caller=/sys/fs/cgroup/unified/caller
	have v1 || caller=/sys/fs/cgroup/caller
	[ -d "${caller%/*}" ] || skip "needs the v2 hierarchy"
	while next_policy compat untrusted; do
		with_time
		mkdir "$caller"
		defer wait_until rmdir "$caller"
		echo 1 >"$caller/cgroup.kill"
		# shellcheck disable=SC2016
		RT=(sh -ec 'echo 0 >"$0/cgroup.procs"; exec "$@"' "$caller" "${RT[@]}")
		launch
		expect_in "$(grep ^0:: "/proc/$PID/cgroup")" "$ID"
		exec_script 'grep ^0:: /proc/self/cgroup; grep ^0:: /proc/1/cgroup'
		expect "${lines[0]}" "${lines[1]}"
	done
}

# Not every kernel has that fault, so here the test kills the child, which a frozen cgroup holds still.
# bats test_tags=kernel
@test "a process that is killed at its birth is started in the other way" {
	local unified members
	launch
	unified=$(findmnt -nl -t cgroup2 -o TARGET)$(sed -n 's/^0:://p' "/proc/$PID/cgroup")
	[ -e "$unified/cgroup.freeze" ] || skip "needs the v2 hierarchy"
	echo 1 >"$unified/cgroup.freeze"
	spawn out "${RT[@]}" exec --ignore-paused "$ID" echo ran
	is_born() { members=$(grep -vx "$PID" "$unified/cgroup.procs"); }
	wait_until is_born
	kill -KILL "$members"
	wait_until gone "$members"
	echo 0 >"$unified/cgroup.freeze"
	wait "$SPAWNED" || fail "$(<out)"
	expect_file out ran
}
