#!/usr/bin/env bats
# Commands on a live container's cgroup: update, pause, resume, ps and events.

load helpers

MIB=1048576
LIMITS='limits({pids: {limit: 77}, memory: {limit: 67108864, swap: 100663296},
	cpu: {quota: 50000, period: 200000, cpus: "0"}})'

# bats test_tags=kernel
@test "update's flags change what they name, in both directions, and nothing else" {
	while next_policy; do
		config "$LIMITS"
		launch
		rt update --pids-limit 55 "$ID"
		expect_limits pids.max=55 memory=$((64 * MIB)) swap=$((96 * MIB)) cpu=50000/200000 cpuset.cpus=0
		rt update "$ID" --memory 128M --memory-swap 160m --cpu-period 100000 --cpu-burst 2000
		expect_limits pids.max=55 memory=$((128 * MIB)) swap=$((160 * MIB)) cpu=50000/100000 burst=2000
		rt update --memory 32768k --memory-swap $((48 * MIB)) --cpu-share 2 --cpuset-mems 0 "$ID"
		expect_limits memory=$((32 * MIB)) swap=$((48 * MIB)) burst=2000 cpuset.mems=0
		if have v1; then expect_cgroup cpu.shares=2; else expect_cgroup cpu.weight=1; fi
	done
}

# bats test_tags=kernel
@test "update lifts limits with -1" {
	config "$LIMITS"
	launch
	rt update --pids-limit -1 --memory -1 --cpu-quota -1 --cpu-idle 1 "$ID"
	expect_limits pids.max=max memory=max swap=max cpu=max/200000 cpu.idle=1
}

@test "update reads JSON from stdin or a file, where Docker's zeros change nothing" {
	while next_policy; do
		config "$LIMITS"
		launch
		rt update --resources=- "$ID" <<<'{"memory": {"limit": 0, "reservation": 0, "kernel": 0},
			"cpu": {"shares": 0, "quota": 0, "period": 0}, "blockIO": {"weight": 0}, "pids": {"limit": 66}}'
		expect_limits pids.max=66 memory=$((64 * MIB)) swap=$((96 * MIB)) cpu=50000/200000 cpuset.cpus=0
		echo '{"cpu": {"quota": 70000}}' >resources.json
		rt update -r resources.json "$ID"
		expect_limits pids.max=66 cpu=70000/200000
	done
}

# bats test_tags=kernel
@test "a bad update is refused and changes nothing" {
	config "$LIMITS"
	launch
	rt_fails 1 memory update --pids-limit 5 --memory plenty "$ID"
	rt_fails 1 cpu-quota update --pids-limit 5 --cpu-quota 1e3 "$ID"
	rt_fails 1 cpu.quota update -r - "$ID" <<<'{"pids": {"limit": 5}, "cpu": {"quota": "1"}}'
	rt_fails 1 "no such file or directory" update -r missing.json "$ID"
	rt_fails 1 cpus update --pids-limit 5 --cpuset-cpus 4000 "$ID"
	expect_limits pids.max=77 memory=$((64 * MIB)) cpu=50000/200000 cpuset.cpus=0
}

# bats test_tags=kernel
@test "checkBeforeUpdate refuses a memory limit below what is in use" {
	require v2
	config "$LIMITS"
	launch
	rt_fails 1 "rejecting memory" update -r - "$ID" <<<'{"memory": {"limit": 4096, "checkBeforeUpdate": true}}'
	expect_limits memory=$((64 * MIB))
	rt update -r - "$ID" <<<'{"unified": {"memory.high": "33554432"}}'
	expect_cgroup memory.high=$((32 * MIB))
}

@test "pause stops the process until resume, and an update in between leaves it paused" {
	while next_policy; do
		launch
		rt pause "$ID"
		cgroup_of freezer
		if have v1; then
			expect_file "$CGROUP/freezer.state" FROZEN
		else
			has_text "$CGROUP/cgroup.events" "frozen 1"
		fi
		kill -USR1 "$PID"
		rt update --pids-limit 55 "$ID"
		expect_state paused
		rt_fails 1 "not stopped: paused" delete "$ID"
		expect_file "$LOG" ready
		rt resume "$ID"
		wait_until has_text "$LOG" "got USR1"
		expect_state running

		rt pause "$ID"
		rt kill "$ID" KILL
		wait_until gone "$PID"
		expect_state stopped
	done
}

@test "ps lists the host pids of the container's processes, and no others" {
	local other
	while next_policy; do
		launch
		rt exec --detach --pid-file pid "$ID" probe idle
		slurp other pid
		rt ps --format json "$ID"
		expect_json "$output$stderr" "sort == ([$PID, $other] | sort)"
		rt ps "$ID"
		expect "${#lines[@]}" 3
		expect_match "${lines[0]}" "^UID +PID +PPID "
		rt ps "$ID" -e -o comm,pid
		expect_match "$output" "^COMMAND +PID(.probe +($PID|$other)){2}$"
	done
}

@test "events --stats prints one line in runc's shape" {
	while next_policy; do
		config "$LIMITS"
		launch
		rt events --stats "$ID"
		expect "${#lines[@]}" 1
		expect_json "$output" ".type == \"stats\" and .id == \"$ID\"" \
			'.data.pids == {current: 1, limit: 77}' '.data.cpu.usage.total > 0' \
			'.data.memory.usage | .limit == 67108864 and .usage > 0' '.data.memory.raw | has("pgfault")'
	done
	rt_fails 1 interval events --interval 0s "$ID"
	rt_fails 1 interval events --interval soon "$ID"
}

@test "events streams stats, reports an OOM kill, and ends with the container" {
	while next_policy; do
		config 'limits({memory: {limit: 33554432, swap: 33554432}})'
		launch
		spawn events "${RT[@]}" events --interval 100ms "$ID"
		wait_until has_text events $'}\n{"type":"stats"'
		if has_text events '"type":"oom"'; then fail "an OOM event without a cause"; fi
		capture "${RT[@]}" exec "$ID" probe allocate 64
		expect "$status" 137
		wait_until has_text events "{\"type\":\"oom\",\"id\":\"$ID\"}"
		rt delete --force "$ID"
		wait_until gone "$SPAWNED"
	done
}

@test "update changes the container's own RDT group, and never a shared class" {
	local record owned
	launch
	# No resctrl is at hand, so the record names a plain directory.
	mkdir class
	: >class/schemata
	for owned in false true; do
		for record in "state/$ID"/{setup,state}.json; do
			jq --arg class "$WORK/class" --argjson owned "$owned" '
				(.. | objects | select(has("claim"))).intelRdt = {control: $class, owned: $owned}' \
				"$record" >edited
			cat edited >"$record"
		done
		$owned || rt_fails 1 "others may use" update --l3-cache-schema L3:0=f "$ID"
		expect_file class/schemata ""
	done
	rt update --l3-cache-schema L3:0=f "$ID"
	expect_file class/schemata L3:0=f
	rm class/schemata
}
