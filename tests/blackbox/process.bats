#!/usr/bin/env bats
# The attributes of the container's process.

load helpers

# The low 16 bits of the inheritable, permitted, effective, bounding and ambient sets.
SHOW_CAPS='awk "/^Cap/ { printf \"%s \", substr(\$2, 13) }" /proc/$$/status'

@test "the process has the config's ids, groups, directory and arguments, and is pid 1" {
	while next_policy; do
		config '.process += {cwd: "/made/on/need", user: {uid: 1000, gid: 2000, additionalGids: [3, 4]}}
			| .process.args += ["", "a b", "é\n\"$x"]'
		run_script 'grep -E "^(Uid|Gid|Groups|Umask)" /proc/self/status | xargs
			echo $$ "$PWD"; printf "<%s>" "$@"'
		expect_lines "Umask: 0022 Uid: 1000 1000 1000 1000 Gid: 2000 2000 2000 2000 Groups: 3 4" \
			"1 /made/on/need" '<><a b><é' '"$x>'
	done
}

@test "neither the caller's groups nor its environment reach the process, and the last value wins" {
	while next_policy; do
		config 'args(["env"]) | .process.env = ["A=1", "PATH=/bin", "EMPTY=", "A=2=3", "HOME=/h"]'
		SECRET=1 rt run "$ID"
		expect "$(sort <<<"$output")" $'A=2=3\nEMPTY=\nHOME=/h\nPATH=/bin'
		config 'args(["id", "-G"])'
		capture setpriv --groups 7,8 "${RT[@]}" run "$ID"
		expect_lines 0
	done
}

@test "a directory that only the user, or only the runtime, may enter can be the cwd" {
	while next_policy; do
		install -d -m 700 -o 42 rootfs/home/own
		config 'user(42; 42) | .process.cwd = "/root"'
		launch
		config 'user(42; 42) | .process.cwd = "/home/own"'
		main 'pwd -P'
		rt run "$ID-b"
		expect_lines /home/own
	done
}

@test "all five capability sets are exactly the config's, in exec too" {
	while next_policy; do
		config 'user(1000; 1000) | .process.capabilities = {
			bounding: ["CAP_CHOWN", "CAP_KILL", "CAP_SETUID"], permitted: ["CAP_CHOWN", "CAP_KILL"],
			effective: ["CAP_KILL"], inheritable: ["CAP_CHOWN", "CAP_KILL"], ambient: ["CAP_CHOWN"]}'
		main "$SHOW_CAPS; exec probe idle"
		launch
		expect_file "$LOG" "0021 0001 0001 00a1 0001 ready"
		exec_script "$SHOW_CAPS"
		expect_lines "0021 0001 0001 00a1 0001 "

		config '.process.capabilities = {}'
		main 'grep -c "^Cap.*0000000000000000" /proc/$$/status'
		rt run "$ID-b"
		expect_lines 5
	done
}

@test "a capability that is unknown or cannot be raised is a warning in the log" {
	config 'caps("KILL FROM_THE_FUTURE") | .process.capabilities.ambient = ["CAP_CHOWN"]'
	main "$SHOW_CAPS"
	rt --log log run "$ID"
	expect "$output$stderr" "0000 0020 0020 0020 0000 "
	slurp output log
	expect_in "$output" level=warning CAP_FROM_THE_FUTURE "ambient capability CAP_CHOWN"
}

@test "a set-uid file gives root only where noNewPrivileges is off" {
	install -m 4755 "$PROBE" rootfs/bin/setuid
	local flag stat
	for flag in true:1000 false:0; do
		config "user(1000; 1000) | .process.noNewPrivileges = ${flag%:*}"
		main 'exec setuid idle'
		launch "$ID-${flag%:*}"
		slurp stat "/proc/$PID/status"
		expect_in "$stat" $'Uid:\t1000\t'"${flag#*:}"$'\t'
	done
}

@test "rlimits and oomScoreAdj apply to init and exec" {
	local show='echo $(ulimit -Sn) $(ulimit -Hn) $(ulimit -Hc) $(ulimit -St) $(cat /proc/self/oom_score_adj)'
	while next_policy; do
		config '.process.rlimits = [] | rlimit("RLIMIT_NOFILE"; 16; 200) | rlimit("RLIMIT_CORE"; 0; 0)
			| rlimit("RLIMIT_CPU"; 500; 600) | .process.oomScoreAdj = 321 | user(5; 5)'
		main "$show; exec probe idle"
		launch
		expect_file "$LOG" $'16 200 0 500 321\nready'
		exec_script "$show"
		expect_lines "16 200 0 500 321"
	done
}

@test "the largest rlimit means unlimited" {
	config 'rlimit("RLIMIT_FSIZE"; 512; "max")'
	echo "${JSON/\"max\"/18446744073709551615}" >config.json
	run_script 'ulimit -Sf; ulimit -Hf'
	expect_lines 1 unlimited
}

@test "the scheduler and the I/O priority apply to init and exec" {
	local other stat
	while next_policy; do
		config '.process += {scheduler: {policy: "SCHED_BATCH", nice: 7},
			ioPriority: {class: "IOPRIO_CLASS_BE", priority: 6}}'
		launch
		rt exec --detach --pid-file pid "$ID" probe idle
		slurp other pid
		for other in "$PID" "$other"; do
			read -ra stat <"/proc/$other/stat"
			expect "nice ${stat[18]}, policy ${stat[40]}" "nice 7, policy 3"
			expect "$(ionice -p "$other")" "best-effort: prio 6"
		done
		echo '{"cwd": "/", "args": ["/bin/probe", "idle"], "scheduler": {"policy": "SCHED_IDLE"},
			"ioPriority": {"class": "IOPRIO_CLASS_IDLE"}}' >process.json
		rt exec --detach --pid-file pid --process process.json "$ID"
		slurp other pid
		read -ra stat <"/proc/$other/stat"
		expect "policy ${stat[40]}, $(ionice -p "$other")" "policy 5, idle"
	done
}

@test "the caller's CPU affinity is dropped, and execCPUAffinity applies to exec alone" {
	require smp
	local allowed=(grep Cpus_allowed_list /proc/self/status) all
	all=$("${allowed[@]}")
	while next_policy; do
		config '.process.execCPUAffinity = {initial: "0", final: "1"}'
		main "${allowed[*]}; exec probe idle"
		capture taskset -c 0 "${RT[@]}" run --detach "$ID"
		wait_until has_text "$CAPTURED.out" ready
		expect_file "$CAPTURED.out" "$all"$'\nready'
		rt exec "$ID" "${allowed[@]}"
		expect_lines $'Cpus_allowed_list:\t1'
	done
}

@test "the personality and the memory policy apply to init and exec" {
	require x86_64
	local show='uname -m; read -r _ policy _ </proc/self/numa_maps; echo "$policy"'
	while next_policy; do
		config '.linux += {personality: {domain: "LINUX32"},
			memoryPolicy: {mode: "MPOL_BIND", nodes: "0", flags: ["MPOL_F_STATIC_NODES"]}}'
		main "$show; exec probe idle"
		launch
		expect_file "$LOG" $'i686\nbind=static:0\nready'
		exec_script "$show"
		expect_lines i686 bind=static:0
	done
}

@test "a label or resource that this host cannot apply is an error, and never ignored" {
	[[ ! -e /sys/fs/resctrl/info && ! -e /sys/fs/selinux/enforce ]] || skip "needs a host without both"
	config '.process.selinuxLabel = "system_u:system_r:container_t:s0"'
	rt_fails 1 "" create "$ID"
	expect_in "${stderr,,}" selinux
	config '.linux.intelRdt = {closID: "test", l3CacheSchema: "L3:0=f"}'
	rt_fails 1 intelRdt create "$ID"
	expect_nothing_left
}
