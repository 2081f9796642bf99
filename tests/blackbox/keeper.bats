#!/usr/bin/env bats
# The keeper: a deadline holds whichever of our processes is killed or stopped.
# shellcheck disable=SC2016

load helpers
load lib/rootless
load lib/sandbox

# Long enough to disturb the keeper first, where starting a process is slow.
SHORT=$((PATIENCE / 10 > 2 ? PATIENCE / 10 : 2))

# deadline SECONDS: the policy of what follows, with an audit log.
deadline() {
	own_policy "{\"extends\": \"compat\", \"deadline\": $1}"
	RT+=(--audit-log "$WORK/audit.log")
}

# expect_ending CONDITION...: deletes the container, and checks its last audit line.
expect_ending() {
	rt delete "$ID"
	expect_json "$(tail -n 1 audit.log)" '.event == "end"' "$@"
}

# A container whose first process is no pid 1, with a second one in $CHILD.
launch_without_pid_namespace() {
	config 'without_namespace("pid") | share'
	main 'setsid sleep 600 & echo $! >/shared/child; exec probe idle'
	launch
	slurp CHILD shared/child
	find_keeper
}

cpu_ticks() {
	local stat
	read -r -a stat <"/proc/$1/stat"
	TICKS=$((stat[13] + stat[14]))
}

@test "only a container that needs a keeper has one" {
	own_policy '{"seccomp": {"count_denials": false}}'
	launch
	[ ! -e "state/$ID/keeper.tally" ]
	expect "$(pgrep --count --exact redoubt-keeper)" 0
}

# bats test_tags=kernel
@test "the deadline's verdict reaches the audit log of an engine's container" {
	deadline 1
	rt create --pid-file pid "$ID"
	rt start "$ID"
	slurp PID pid
	wait_until gone "$PID"
	sleep 1
	expect_ending '.verdict == "timeout" and .limits_hit == ["timeout"] and .keeper_lost == false' \
		'.wall_ms >= 1000 and .wall_ms < 1990'
}

# bats test_tags=kernel
@test "a container with a deadline dies with its keeper, by the kernel's hand" {
	deadline 3600
	launch
	find_keeper
	expect "$(pgrep --full -- "--root $WORK/state ")" "$KEEPER"
	kill -KILL "$KEEPER"
	wait_until gone "$PID"
	rt_fails 255 "stopped container" exec "$ID" true
	expect_ending '.verdict == "signaled" and .keeper_lost'
}

# bats test_tags=kernel
@test "a keeper that is stopped still holds the deadline, of a paused container too" {
	deadline "$SHORT"
	launch
	find_keeper
	kill -STOP "$KEEPER"
	rt pause "$ID"
	wait_until gone "$PID"
	expect_ending '.verdict == "timeout"'
}

@test "so does one with a user namespace of its own, which is still pid 1 to itself" {
	deadline 3600
	config userns
	launch
	exec_script 'cat /proc/1/comm; grep NSpid /proc/1/status'
	expect_lines probe $'NSpid:\t1'
	find_keeper
	kill -KILL "$KEEPER"
	wait_until gone "$PID"
}

# bats test_tags=kernel
@test "so does one in a scope of systemd's" {
	require systemd
	deadline 3600
	config ".linux.cgroupsPath = \"machine.slice:redoubt:$ID\""
	RT+=(--systemd-cgroup)
	launch
	find_keeper
	expect_file "/proc/$KEEPER/cgroup" 0::/redoubt.keepers
	kill -KILL "$KEEPER"
	wait_until gone "$PID"
}

@test "without root, the deputy ends the container" {
	deadline 3600
	become_nobody
	config '.process += {terminal: false, args: ["/bin/sh", "-e", "/main.sh"]}'
	launch
	find_keeper
	kill -KILL "$KEEPER"
	wait_until gone "$PID"
}

@test "a keeper that is told to end ends its container first" {
	deadline 3600
	launch
	find_keeper
	kill -TERM "$KEEPER"
	wait_until gone "$PID"
	expect_ending '.keeper_lost == false'
}

@test "a keeper that is stopped holds up no command" {
	deadline 3600
	rt create "$ID"
	find_keeper
	kill -STOP "$KEEPER"
	rt start "$ID"
	kill -STOP "$KEEPER"
	rt exec "$ID" true
	kill -STOP "$KEEPER"
	rt delete --force "$ID"
	expect_json "$(tail -n 1 audit.log)" '.keeper_lost == false'
}

# bats test_tags=kernel
@test "without a pid namespace, the keeper and its deputy each end the container at the other's death" {
	local victim
	for victim in keeper deputy; do
		deadline 3600
		launch_without_pid_namespace
		[ "$victim" = keeper ] || KEEPER=$(pgrep --parent "$KEEPER" --exact redoubt-deputy)
		kill -KILL "$KEEPER"
		wait_until gone "$PID"
		wait_until gone "$CHILD"
		rt delete "$ID"
	done
}

@test "where keeper and deputy are both lost, exec is refused and ends the container" {
	local deputy
	deadline 3600
	launch_without_pid_namespace
	deputy=$(pgrep --parent "$KEEPER" --exact redoubt-deputy)
	kill -STOP "$KEEPER" "$deputy"
	kill -KILL "$deputy" "$KEEPER"
	wait_until gone "$KEEPER"
	rt_fails 255 "no deadline holds" exec "$ID" true
	wait_until gone "$CHILD"
}

# bats test_tags=kernel
@test "a job ends at its deadline while sandbox and the keeper are both stopped" {
	start_job --audit-log audit.log --timeout "$SHORT" sh -c 'echo ready; exec sleep 600'
	find_keeper
	kill -STOP "$SPAWNED" "$KEEPER"
	PID=$(jq .summary.pid state/*/state.json)
	wait_until gone "$PID"
	sleep 1
	kill -CONT "$SPAWNED"
	await_job 124
	expect_result '.verdict == "timeout"' ".wall_ms >= ${SHORT}000 and .wall_ms < ${SHORT}990"
	expect_json "$(tail -n 1 audit.log)" '.verdict == "timeout"'
}

@test "a job ends with its keeper while sandbox is stopped" {
	start_job sh -c 'echo ready; exec sleep 600'
	find_keeper
	kill -STOP "$SPAWNED"
	kill -KILL "$KEEPER"
	wait_until gone "$(jq .summary.pid state/*/state.json)"
	kill -CONT "$SPAWNED"
	await_job 137
	expect_result '.verdict == "signaled"'
}

# The service may give a warm sandbox its deadline later.
@test "a job that has no deadline ends with its keeper too" {
	spawn job.out "${RT[@]}" --policy hardened sandbox sh -c 'echo ready; exec sleep 600'
	wait_until has_text job.out ready
	find_keeper
	kill -KILL "$KEEPER"
	await_job 137
}

# bats test_tags=kernel
@test "the keeper is outside the caller's cgroups and the container's, with one capability" {
	local caller=/sys/fs/cgroup/caller state
	have v2 || caller=/sys/fs/cgroup/pids/caller
	mkdir "$caller"
	defer wait_until rmdir "$caller"
	deadline 3600
	RT=(sh -ec 'echo 0 >"$0/cgroup.procs"; exec "$@"' "$caller" "${RT[@]}")
	launch
	find_keeper
	expect "$(grep -Ev ':/(redoubt.keepers)?$' "/proc/$KEEPER/cgroup")" ""
	slurp state "/proc/$KEEPER/status"
	expect_in "$state" $'CapPrm:\t0000000000000020' $'NoNewPrivs:\t1'
	expect "$(readlink "/proc/$KEEPER"/fd/* | grep -Ev '^(socket|anon_inode|pidfd):')" ""
}

@test "the keeper can open nothing outside the container's cgroup" {
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
	deadline 3600
	main true
	capture strace --follow-forks --decode-fds --output calls --trace '/landlock' "${RT[@]}" run "$ID"
	expect "$status" 0
	! grep -Eq 'create_ruleset.* E[A-Z]+ ' calls || skip "needs Landlock"
	expect "$(grep -c 'landlock_restrict_self.* = 0$' calls)" 1
	expect "$(grep landlock_add_rule calls | grep -v "</sys/fs/cgroup/.*$ID>")" ""
}

@test "a flood of denied calls gets its answers, and a small share of a CPU" {
	local before
	require_program python3
	start_job --cpus 2 python3 -uc 'import os
print("ready")
while True:
    try: os.chroot("/")
    except PermissionError: pass'
	find_keeper
	burst_is_spent() { cpu_ticks "$KEEPER" && ((TICKS > 25)); }
	wait_until burst_is_spent
	before=$TICKS
	sleep 2
	cpu_ticks "$KEEPER"
	((TICKS > before && TICKS - before <= 16)) || fail "it took $((TICKS - before)) of 200 ticks"
	kill -TERM "$SPAWNED"
	await_job 143
	expect_result '.denied_syscalls == ["chroot"]'
}
