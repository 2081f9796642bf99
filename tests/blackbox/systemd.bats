#!/usr/bin/env bats
# The systemd cgroup driver. These change the machine's units, so they run in the virtual machine.

load helpers

# launch_scope FILTER: starts a container in the scope $UNIT.
launch_scope() {
	UNIT=redoubt-$ID.scope
	config ".linux.cgroupsPath = \"machine.slice:redoubt:$ID\" | $1"
	RT+=(--systemd-cgroup)
	launch
	# Engines do not repeat the flag on every call.
	unset 'RT[-1]'
}

expect_unit() {
	local pair names=("${@%%=*}")
	capture systemctl show "${names[@]/#/--property=}" "$UNIT"
	for pair; do
		expect_in $'\n'"$output"$'\n' $'\n'"$pair"$'\n'
	done
}

# bats test_tags=kernel
@test "systemd: a container is a delegated scope, whose limits and updates outlive a daemon-reload" {
	require systemd
	while next_policy; do
		launch_scope 'limits({pids: {limit: 77}, memory: {limit: 67108864, swap: 100663296},
			cpu: {shares: 262144, quota: 50000, period: 200000, cpus: "0"}, unified: {"memory.high": "50331648"}})'
		cgroup_of pids
		expect_in "$CGROUP" "/machine.slice/$UNIT"
		expect_unit ActiveState=active Delegate=yes TasksMax=77 MemoryMax=67108864
		rt update --pids-limit 55 --cpu-quota 100000 "$ID"
		systemctl daemon-reload
		expect_limits pids.max=55 memory=67108864 swap=100663296 cpu=100000/200000 cpuset.cpus=0 \
			cpu.weight=10000 memory.high=50331648
		exec_script 'cat /proc/self/cgroup'
		expect_lines 0::/
		rt delete --force "$ID"
		expect_unit ActiveState=inactive
	done
}

# bats test_tags=kernel
@test "systemd: memory.oom.group outlives an update and a daemon-reload" {
	require systemd
	launch_scope 'limits({memory: {limit: 67108864}, unified: {"memory.oom.group": "1"}})'
	expect_unit OOMPolicy=kill
	rt update --memory 50331648 "$ID"
	systemctl daemon-reload
	expect_limits memory=50331648 memory.oom.group=1
}

# bats test_tags=kernel
@test "systemd: an update keeps the files that systemd resets and cannot be told of" {
	require systemd
	launch_scope 'limits({memory: {limit: 67108864}})'
	rt update --resources - "$ID" <<<'{"pids": {"limit": 50}, "unified": {"memory.oom.group": "1"}}'
	expect_limits pids.max=50 memory.oom.group=1
	rt update --memory 50331648 "$ID"
	expect_limits memory=50331648 memory.oom.group=1
}

# bats test_tags=kernel
@test "systemd: cpu.idle wins over a weight with a warning, and a later weight ends it" {
	require systemd
	launch_scope .
	rt update --cpu-share 200 --cpu-idle 1 "$ID"
	expect_in "$stderr" "unable to apply both"
	expect_limits cpu.idle=1
	rt update --resources - "$ID" <<<'{"unified": {"cpu.weight": "8"}}'
	expect_limits cpu.idle=0 cpu.weight=8
	expect_unit CPUWeight=8
}

# bats test_tags=kernel
@test "systemd: device rules and a pause outlive a daemon-reload" {
	require systemd
	launch_scope '.linux.devices = [{path: "/dev/c0", type: "c", major: 60, minor: 0}]'
	rt pause "$ID"
	systemctl daemon-reload
	expect_state paused
	rt resume "$ID"
	exec_script 'echo >/dev/null; : <>/dev/ptmx; cat /dev/c0 2>&1 || true'
	expect_in "$output" "Operation not permitted"
}

# bats test_tags=kernel
@test "systemd: annotations set unit properties, and a scope's name is free after run" {
	require systemd
	launch_scope '.annotations = {"org.systemd.property.TimeoutStopUSec": "uint64 7000000"}'
	expect_unit TimeoutStopUSec=7s
	rt delete --force "$ID"
	main true
	rt --systemd-cgroup run "$ID"
	rt --systemd-cgroup run "$ID"
	expect_unit ActiveState=inactive
}

# bats test_tags=kernel
@test "systemd: a cgroupsPath that is not slice:prefix:name is refused" {
	require systemd
	config ".linux.cgroupsPath = \"/$ID\""
	rt_fails 1 slice:prefix:name --systemd-cgroup create "$ID"
	expect_nothing_left
}

# bats test_tags=kernel
@test "systemd: a scope of the same name in another slice is never stopped" {
	require systemd
	local other=("$REDOUBT" --policy compat --root "$WORK/other" --systemd-cgroup)
	# It stops, and systemd removes its scope.
	config ".linux.cgroupsPath = \"system.slice:redoubt:$ID\""
	defer "${other[@]}" delete --force "$ID"
	capture "${other[@]}" create "$ID"
	expect "$status" 0
	capture "${other[@]}" kill "$ID" KILL
	wait_until test ! -e "/sys/fs/cgroup/system.slice/redoubt-$ID.scope"

	launch_scope .
	capture "${other[@]}" delete "$ID"
	expect "$status" 0
	expect_state running

	config ".linux.cgroupsPath = \"system.slice:redoubt:$ID\""
	rt_fails 1 "in use in another slice" --systemd-cgroup create "$ID-b"
	expect_state running
	expect_unit ActiveState=active Slice=machine.slice
}
