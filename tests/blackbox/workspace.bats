#!/usr/bin/env bats
# A workspace's executions: what they find, how they end, and what they leave to each other.
# shellcheck disable=SC2016,SC2317

load helpers
load lib/workspace

# bats test_tags=kernel
@test "workspace: files last from one execution to the next, and each has its own result" {
	new_workspace --env KEPT=1
	inside 7 'echo one >a; mkdir -p /opt/x; echo two >/opt/x/b; mv a /tmp/a; id -u; pwd; echo err >&2; exit 7'
	expect_lines 0 /work
	expect "$stderr" err
	expect_result '.version == 1' '.verdict == "exited"' '.exit_code == 7' '.output_bytes == 12' \
		'.limits_hit == []' '.denied_hosts == []'
	inside 0 'cat /tmp/a b -; echo "$KEPT $NEW $USER $HOME"; id -u' \
		--workdir /opt/x --env NEW=2 --user user <<<three
	expect_lines one two three '1 2 user /home/user' 1000
	inside 0 'echo "${NEW:-unset} $HOME"; mkdir sub'
	expect "$output" 'unset /root'
	rt workspace exec "${W:0:6}" --workdir sub pwd
	expect "$output" /work/sub
}

# bats test_tags=kernel
@test "workspace: a timeout ends that execution and its children alone" {
	small_workspace
	inside 0 '(while echo flood; do sleep 0.05; done; touch broken) & sleep 1001 &'
	inside 124 'setsid sleep 1002 & (sleep 1002 &); trap "" TERM; sleep 1002' --timeout 500ms
	expect_result '.verdict == "timeout"' '.limits_hit == ["timeout"]' '.wall_ms >= 500'
	expect_in "$stderr" 'time limit of 500 ms; --timeout raises it'
	inside 0 'ps -o args; no ls broken'
	expect_in "$output" 'sleep 1001' 'echo flood'
	expect_not_in "$output" 'sleep 1002'
}

@test "workspace: the limits of create on time and output are each execution's own" {
	small_workspace --timeout 300ms --output-limit 1k
	inside 124 'sleep 100'
	inside 0 'sleep 0.5' --timeout 1m
	inside 137 'yes' --timeout 1m
	expect_result '.verdict == "output"' '.output_bytes == 1024'
	inside 137 'while :; do :; done' --timeout 1m --cpu-time 200ms
	expect_result '.verdict == "cpu"' '.cpu_ms >= 200'
	inside 0 true --timeout 1m
	expect_result '.cpu_ms < 200'
}

@test "workspace: without a limit of its own, output has none" {
	small_workspace
	rt_output() { "${RT[@]}" workspace exec "$W" head -c 40000000 /dev/zero | wc -c; }
	expect "$(rt_output)" 40000000
}

# bats test_tags=kernel
@test "workspace: memory or processes running out end one execution, and not the workspace" {
	require host-kernel
	small_workspace --memory 64m --pids 20
	inside 0 'echo kept >file; sleep 1000 &'
	inside 137 'exec probe allocate 200'
	expect_result '.verdict == "memory"' '.peak_rss_bytes > 30000000'
	expect_in "$stderr" '--memory of "workspace create" raises it'
	inside 1 'head -c 100000000 /dev/zero >big'
	expect_result '.verdict == "exited"' '.limits_hit == ["scratch"]' '.peak_rss_bytes < 25000000'
	inside 0 'rm big'
	inside 0 'cat file; pidof sleep >/dev/null'
	expect "$output" kept
	expect_result '.limits_hit == []' '.peak_memory_bytes < 10000000'
	inside 124 'probe fork 40; sleep 100 || exec probe idle' --timeout 3
	expect_result '.limits_hit | contains(["pids"])'
	inside 0 true
	expect_result '.limits_hit == []'
}

# bats test_tags=kernel
@test "workspace: a program finds the limits in its own cgroup" {
	require host-kernel
	small_workspace
	if have v2; then
		inside 0 'cd /sys/fs/cgroup/$(cut -d: -f3 /proc/self/cgroup); cat memory.max cpu.max ../pids.max'
		expect_lines 2147483648 '200000 100000' 512
	else
		inside 0 'cd /sys/fs/cgroup; cat memory/$(sed -n "s/.*:memory://p" /proc/self/cgroup)/memory.limit_in_bytes \
			cpu/cpu.cfs_quota_us pids/pids.max'
		expect_lines 2147483648 200000 512
	fi
}

@test "workspace: denied calls belong to the execution that made them" {
	require host-kernel
	small_workspace
	start_inside 'echo ready; until [ -e go ]; do sleep 0.05; done; no dmesg'
	inside 1 'no unshare -U true; touch go; exit 1'
	expect_result '.denied_syscalls == ["unshare"]'
	expect_in "$stderr" 'the policy denied the system calls unshare'
	wait "$SPAWNED"
	expect_json "$(<started.json)" '.denied_syscalls == ["syslog"]'
}

@test "workspace: an execution gets a new keeper if the old one was killed" {
	require host-kernel
	small_workspace
	attendant keeper
	kill -KILL "$PID"
	wait_until gone "$PID"
	inside 1 'unshare -U true'
	expect_in "$stderr" 'Operation not permitted'
	expect_result '.denied_syscalls == ["unshare"]'
}

# bats test_tags=kernel
@test "workspace: root is remapped, can debug its own programs but not pid 1, and has no network" {
	require host-kernel
	[ -x /usr/bin/strace ] || skip "needs /usr/bin/strace"
	new_workspace
	inside 0 'read -r _ first _ </proc/self/uid_map; echo $((first > 65535))
		strace -o trace true; grep -c exit_group trace
		no strace -p 1; no cat /proc/1/environ; no ls /proc/1/fd/0; kill -KILL 1
		grep -E "^(NoNewPrivs|Seccomp):" /proc/self/status
		no unshare --user true; no touch /usr/x
		cut -d: -f1 -s /proc/net/dev | xargs'
	expect_lines 1 1 $'NoNewPrivs:\t0' $'Seccomp:\t2' lo
	state_is running
}

@test "workspace: like a job, it has the host's CA certificates and fonts, but no key" {
	[[ -x /usr/bin/openssl && -s /etc/ssl/certs/ca-certificates.crt && -e /etc/fonts/fonts.conf ]] ||
		skip "needs openssl, ca-certificates and fontconfig-config"
	local root script
	root=$(find /usr/share/ca-certificates -name 'ISRG_Root_X1.crt')
	script="openssl verify -no_check_time $root; cksum </etc/fonts/fonts.conf; no ls /etc/ssl/private"
	new_workspace
	inside 0 "$script"
	expect_lines "$root: OK" "$(cksum </etc/fonts/fonts.conf)"
	rt sandbox --timeout 1m sh -ec "$NO $script"
	expect "${lines[0]}" "$root: OK"
}

@test "workspace: --tty gives a terminal of the caller's size, which takes input" {
	small_workspace
	capture "$PROBE" terminal "${RT[@]}" workspace exec --tty "$W" sh -c 'tty; stty size; exit 4'
	expect "$status" 4
	expect_in "$output" '24 80'
	have gvisor || expect_in "$output" /dev/pts/0
	inside 0 'read -r line; echo "got $line $TERM"; cat' --tty <<<hello
	expect_in "$output" 'got hello xterm'
}

@test "workspace: a signal reaches the program, and a watcher's death ends it with its children" {
	small_workspace
	start_inside 'exec probe idle'
	kill -TERM "$SPAWNED"
	wait "$SPAWNED" || expect $? 42
	start_inside 'setsid sleep 1003 & echo ready; wait'
	kill -KILL "$SPAWNED"
	no_sleeper() { ! pgrep --full --exact 'sleep 1003' >/dev/null; }
	wait_until no_sleeper
}

@test "workspace: a watcher that is stopped does not put off the timeout" {
	small_workspace
	start_inside 'echo ready; exec sleep 1004' --timeout 2
	kill -STOP "$SPAWNED"
	no_sleeper() { ! pgrep --full --exact 'sleep 1004' >/dev/null; }
	wait_until no_sleeper
	kill -CONT "$SPAWNED"
	wait "$SPAWNED" || expect $? 124
	expect_json "$(<started.json)" '.verdict == "timeout"'
}

@test "workspace: a flood from the background costs the steward little, and sub-cgroups do not pile up" {
	small_workspace
	attendant steward
	inside 0 'yes &'
	read -r -a before <"/proc/$PID/stat"
	for _ in 1 2 3; do inside 0 'sleep 0.7'; done
	read -r -a after <"/proc/$PID/stat"
	((after[13] + after[14] - before[13] - before[14] < 60)) || fail "it took ${after[*]:13:2} ticks"
	one_is_left() { [ "$(find /sys/fs/cgroup -name 'exec-*' -printf '%f\n' | sort -u | wc -l)" = 1 ]; }
	wait_until one_is_left
}

# bats test_tags=kernel
@test "workspace: pause freezes it, refuses executions, and outlasts being put away" {
	small_workspace
	inside 0 '(while :; do echo >>ticks; sleep 0.02; done) & until [ -e ticks ]; do sleep 0.01; done'
	rt workspace pause "$W"
	state_is paused
	rt workspace cp "$W:ticks" first
	rt_fails 125 'is paused; resume it first' workspace exec "$W" true
	rt workspace snapshot "$W" frozen
	rt workspace cp "$W:ticks" second
	cmp first second
	rt workspace resume "$W"
	inside 0 "until [ \$(wc -l <ticks) -gt $(wc -l <first) ]; do sleep 0.02; done" --timeout "$PATIENCE"
	rt workspace pause "$W"
	rt workspace stop "$W"
	state_is paused
	rt workspace resume "$W"
	inside 0 'ls ticks'
}

@test "workspace: each execution is in the audit log, with its start and its verdict" {
	small_workspace --audit-log audit.log
	inside 3 'exit 3'
	inside 124 'sleep 100' --timeout 100ms
	start_inside 'echo ready; sleep 100'
	kill -KILL "$SPAWNED"
	wait_until has_text audit.log '"verdict":"signaled"'
	rt workspace delete "$W"
	expect_json "$(jq -s . audit.log)" "all(.id == \"$W\" and .policy == \"agent\")" \
		'map(.event) == ["start", "exec", "exec_end", "exec", "exec_end", "exec", "exec_end", "end"]' \
		'[.[2,4,6].verdict] == ["exited", "timeout", "signaled"]' '.[2].exit_code == 3' \
		'.[1].execution == .[2].execution and .[1].execution != .[3].execution' \
		'.[3].args == ["sh", "-ec", .[3].args[2]] and (.[3].args[2] | endswith(" sleep 100"))'
}

@test "workspace: bad input is named, and leaves nothing" {
	local verb
	for verb in pause resume stop delete; do
		rt_fails 1 'there is no workspace "nonesuch"' workspace "$verb" nonesuch
	done
	rt_fails 125 'there is no workspace "../x"' workspace exec ../x true
	rt_fails 1 'there is no workspace "nonesuch"' workspace cp nonesuch:/a b
	rt_fails 1 'there is no snapshot "none"' workspace create --from none
	rt_fails 1 'there is no snapshot "../all"' snapshot remove ../all
	rt_fails 1 nonesuch workspace create --image ./nonesuch
	rt_fails 1 'for --idle' workspace create --idle soon
	rt_fails 1 'neither --image nor --rootfs' workspace create --from a --rootfs rootfs
	rt_fails 1 'is not UTF-8' workspace create --env $'A=\xff'
	rt_fails 1 'refuses' workspace create --rw /etc:/x
	rt_fails 1 '--copy-in: open' workspace create --copy-in nonesuch
	rt_fails 1 'unknown command "workspace frob"' workspace frob
	rt workspace list --quiet
	expect "$output" ''
	small_workspace --rw shared:/shared
	rt_fails 127 'not found' workspace exec "$W" nonesuch
	rt_fails 125 'expected a program' workspace exec "$W"
	rt_fails 125 'the working directory /none: no such' workspace exec --workdir /none "$W" true
	rt_fails 125 ghost workspace exec --user ghost "$W" true
	rt_fails 125 'could forge' workspace exec --result shared/r "$W" true
	rt_fails 1 'invalid snapshot name' workspace snapshot "$W" a/b
	rt_fails 1 "one ID:PATH" workspace cp a b
}

@test "workspace: memory and scratch space follow each other" {
	limits_of() {
		small_workspace "$@"
		"${RT[@]}" workspace list --format json |
			jq -r --arg id "$W" '.[] | select(.id == $id).limits | "\(.memory_bytes / 1048576) \(.scratch_bytes / 1048576)"' >limits
	}
	limits_of && expect_file limits '2048 1536'
	limits_of --memory 128m && expect_file limits '128 96'
	limits_of --memory 4g && expect_file limits '4096 2560'
	limits_of --scratch 4g && expect_file limits '4608 4096'
	limits_of --memory 1g --scratch 1g && expect_file limits '1024 960'
	expect_in "$stderr" 'scratch space is lowered to 960 MiB'
}

@test "workspace: none of an idle one's processes wakes" {
	require host-kernel
	local name pids=() before
	small_workspace
	inside 0 true
	for name in init keeper steward; do
		attendant "$name"
		pids+=("/proc/$PID/schedstat")
	done
	sleeps_on() { before=$(cat "${pids[@]}") && sleep 1.5 && [ "$(cat "${pids[@]}")" = "$before" ]; }
	sleeps_on || sleeps_on || fail "one of them ran"
}
