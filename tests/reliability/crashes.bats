#!/usr/bin/env bats
# SIGKILL before each system call of each command. Then `delete --force` must leave nothing, and the
# next trial uses the same id.

load helpers

# killed_in ACTION COMMAND N
killed_in() {
	local arguments=("$ID")
	case $2 in
	start) must create "$ID" ;;
	exec | update | pause | delete) must run --detach "$ID" ;;&
	exec) arguments=("$ID" true) ;;
	update) arguments=(--pids-limit 40 --memory 128m "$ID") ;;
	delete) arguments=(--force "$ID") ;;
	esac
	disturbed "$3" "$1" "$2" "${arguments[@]}"
	[ -n "$CALL" ] || expect "$status $stderr" "0 "
	must list
	must delete --force "$ID"
	expect_clean_host "$WHEN"
}

# kill_everywhere SAMPLES ACTION COMMAND
kill_everywhere() {
	size hardened "${POLICIES:-compat persistent hardened ephemeral untrusted}"
	local policies
	read -r -a policies <<<"$SIZE"
	while next_policy "${policies[@]}"; do
		[ "$3" != run ] || main true
		note_host
		sweep "$1" killed_in "$2" "$3"
	done
}

@test "create is killed" {
	kill_everywhere 50 kill create
}

@test "any one process of create is killed" {
	kill_everywhere 25 kill-caller create
}

@test "start is killed" {
	kill_everywhere 8 kill start
}

@test "exec is killed" {
	kill_everywhere 12 kill exec
}

@test "update is killed" {
	kill_everywhere 8 kill update
}

# killed_cpu_update OLD-PERIOD NEW-PERIOD N: both limits are half a CPU.
killed_cpu_update() {
	local quota period
	launch
	cgroup_of cpu
	must update --cpu-quota $(($1 / 2)) --cpu-period "$1" "$ID"
	disturbed "$3" kill update --cpu-quota $(($2 / 2)) --cpu-period "$2" "$ID"
	if have v1; then
		slurp quota "$CGROUP/cpu.cfs_quota_us"
		slurp period "$CGROUP/cpu.cfs_period_us"
	else
		read -r quota period <"$CGROUP/cpu.max"
	fi
	((quota * 2 <= period)) || fail "$WHEN: the limit is $quota in $period"
	must delete --force "$ID"
}

@test "an update that is killed leaves no CPU limit above both the old and the new" {
	next_policy untrusted
	sweep 100 killed_cpu_update 100000 10000
	sweep 100 killed_cpu_update 10000 100000
}

@test "pause is killed" {
	kill_everywhere 5 kill pause
}

@test "delete is killed" {
	kill_everywhere 30 kill delete
}

@test "run is killed" {
	kill_everywhere 15 kill run
}

@test "each command is killed where the container has a keeper and an audit log" {
	local command
	next_policy untrusted
	RT+=(--audit-log "$WORK/audit.log")
	note_host
	sweep 15 killed_in kill create
	sweep 15 killed_in kill-caller create
	for command in start exec update delete; do
		sweep 6 killed_in kill "$command"
	done
}

# start_killed N: whether or not that start got through, the program has its deadline.
start_killed() {
	must create --pid-file pid "$ID"
	disturbed "$1" kill start "$ID"
	attempt "${RT[@]}" start "$ID"
	slurp PID pid
	poll gone "$PID" || fail "$WHEN: the container outlived its deadline"
	must delete "$ID"
	expect_clean_host "$WHEN"
}

@test "the deadline holds wherever start is killed" {
	own_policy '{"extends": "untrusted", "deadline": "100ms"}'
	note_host
	sweep 12 start_killed
}

# Without a pid namespace, nothing but the cgroup knows of the workload's children.
@test "delete is killed where the container has no pid namespace" {
	config 'without_namespace("pid")'
	main 'probe idle & exec probe idle'
	note_host
	sweep 10 killed_in kill delete
}

# A job has no id to delete by. The next job clears away what the last one left.
killed_job() {
	disturbed "$1" kill sandbox --rootfs "$WORK/rootfs" true
	[ -n "$CALL" ] || expect "$status $stderr" "0 "
	must sandbox --rootfs "$WORK/rootfs" true
	expect_clean_host "$WHEN"
}

@test "sandbox is killed" {
	local ID=sandbox-
	# shellcheck disable=SC2034
	RT=("$REDOUBT" --root "$WORK/state")
	note_host
	sweep 20 killed_job
}
