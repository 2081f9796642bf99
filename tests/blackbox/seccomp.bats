#!/usr/bin/env bats
# The config's seccomp filter. The probe's munlockall takes any arguments, and a rule picks its
# calls by the first.

load helpers

RULES='def arg($index; $op; $value): {index: $index, op: ("SCMP_CMP_" + $op), value: $value};
	def rule($first; $action): {names: ["munlockall"], action: ("SCMP_ACT_" + $action), args: [arg(0; "EQ"; $first)]};'

@test "each action has its effect, in init and exec, with or without noNewPrivileges" {
	local list=("munlockall,"{1..9}) flag
	local calls="probe call ${list[*]}"
	local wanted="EPERM ENOANO SIGSYS SIGSYS SIGSYS SIGSYS ENOSYS ok ok"
	while next_policy; do
		for flag in true false; do
			config "$RULES .process.noNewPrivileges = $flag | user(5; 5)"' | seccomp([rule(1; "ERRNO"),
				rule(2; "ERRNO") + {errnoRet: 55}, rule(3; "KILL"), rule(4; "KILL_THREAD"),
				rule(5; "KILL_PROCESS"), rule(6; "TRAP"), rule(7; "TRACE"), rule(8; "LOG"), rule(9; "ALLOW")])'
			main "$calls; exec probe idle"
			launch "$ID-$flag"
			expect_file "$LOG" "$wanted"$'\nready'
			rt exec "$ID-$flag" sh -c "$calls"
			expect_lines "$wanted"
		done
	done
}

@test "each operator compares all 64 bits of an argument" {
	local rule below=0xffffffff at=0x100000000 above=0x100000001 script=
	for rule in 1 2 3 4 5 6; do
		script+="probe call munlockall,$rule,$below munlockall,$rule,$at munlockall,$rule,$above; "
	done
	while next_policy; do
		config "$RULES"' seccomp([["EQ", "NE", "LT", "LE", "GT", "GE"] | to_entries[] as {$key, $value}
			| rule($key + 1; "ERRNO") | .args += [arg(1; $value; 4294967296)]]
			+ [rule(7; "ERRNO") | .args += [arg(5; "MASKED_EQ"; 240) + {valueTwo: 48}]])'
		run_script "$script probe call munlockall,7,0,0,0,0,0x13f munlockall,7,0,0,0,0,0x140"
		expect_lines "ok EPERM ok" "EPERM ok EPERM" "EPERM ok ok" "EPERM EPERM ok" "ok ok EPERM" \
			"ok EPERM EPERM" "EPERM ok"
	done
}

@test "two conditions on one argument are alternatives, and unknown calls are skipped" {
	config "$RULES"' seccomp([rule(1; "ERRNO") | .args += [arg(0; "EQ"; 2)] | .names += ["from_the_future"]])
		| .linux.seccomp += {architectures: ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86", "SCMP_ARCH_AARCH64"],
			flags: ["SECCOMP_FILTER_FLAG_" + ("TSYNC", "LOG", "SPEC_ALLOW")]}'
	run_script 'probe call munlockall,1 munlockall,2 munlockall,3'
	expect_lines "EPERM EPERM ok"
}

@test "an allow-list answers with its default errno, and with ENOSYS above its newest call" {
	local allowed="execve brk arch_prctl set_tid_address set_robust_list rseq prlimit64 readlink
		readlinkat getrandom mprotect mmap munmap madvise uname clone wait4 prctl read write close
		close_range openat openat2 fstat newfstatat statx fstatfs fcntl getdents64 futex exit exit_group
		rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack getpid getppid gettid tgkill nanosleep
		sched_yield epoll_ctl epoll_pwait faccessat2 getcwd recvmsg sendmsg recvfrom sendto poll ppoll"
	while next_policy; do
		config --arg allowed "${allowed//[$'\n\t']/ }" 'args(["/bin/probe", "call", "munlockall", "getsid", "1000"])
			| .linux.seccomp = {defaultAction: "SCMP_ACT_ERRNO", defaultErrnoRet: 55,
				syscalls: [{names: ($allowed | words + ["getsid"]), action: "SCMP_ACT_ALLOW"}]}'
		rt run "$ID"
		expect_lines "ENOANO ok ENOSYS"
	done
}

@test "a filter that differs in one value from the last one is not mistaken for it" {
	local pair
	main 'probe call munlockall,1'
	for pair in 55:ENOANO 56:EBADRQC 55:ENOANO; do
		config "$RULES seccomp([rule(1; \"ERRNO\") + {errnoRet: ${pair%:*}}])"
		rt run "$ID"
		expect_lines "${pair#*:}"
	done
}

@test "a filter may deny what the runtime itself needs, and binds the startContainer hook" {
	while next_policy; do
		config 'share | .process.noNewPrivileges = false | .linux.personality = {domain: "LINUX"}
			| hook("startContainer"; "probe call munlockall >/shared/out") | args(["true"])
			| seccomp([{action: "SCMP_ACT_ERRNO", errnoRet: 38, names: ("munlockall personality close_range
				openat2 mount open_tree move_mount mount_setattr fsopen unshare" | gsub("\\s"; " ") | words)}])'
		rt run "$ID"
		expect_file shared/out ENOSYS
	done
}

@test "the agent gets a listener and the state from init and from exec, and ENOSYS follows its end" {
	local agent messages
	while next_policy; do
		[ "$POLICY" = compat ] || own_policy '{"extends": "hardened", "kernel": {"allow_seccomp_listener": true}}'
		serve agent agent
		agent=$SPAWNED
		config --arg path "$WORK/agent" "$RULES"' seccomp([rule(1; "NOTIFY")])
			| .linux.seccomp += {listenerPath: $path, listenerMetadata: "for the agent"}'
		main 'probe call munlockall,1 munlockall,2
			trap "probe call munlockall,1" USR1; echo ready; while :; do sleep 1000 & wait || :; done'
		launch
		expect_file "$LOG" $'ENOMEDIUM ok\nready'
		rt exec "$ID" probe call munlockall,1
		expect_lines ENOMEDIUM
		mapfile -t -s 1 messages <agent.out
		expect_json "[${messages[0]},${messages[1]}]" ".[0].pid == $PID and .[1].pid != $PID" \
			'all(.fds == ["seccompFd"] and .metadata == "for the agent" and (.ociVersion | length > 0))' \
			"all(.state.id == \"$ID\" and .state.bundle == \"$WORK\")"

		kill_child "$agent"
		rt kill "$ID" USR1
		wait_until has_text "$LOG" ENOSYS
	done
}

@test "the listener flag WAIT_KILLABLE_RECV is accepted" {
	serve agent agent
	config --arg path "$WORK/agent" "$RULES"' seccomp([rule(1; "NOTIFY")])
		| .linux.seccomp += {listenerPath: $path, flags: ["SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV"]}'
	run_script 'probe call munlockall,1'
	expect_lines ENOMEDIUM
}

@test "notification without an agent, or for write, is refused; an unused listener is ignored" {
	main true
	expect_refusals <<-'EOF'
		seccomp([{names: ["munlockall"], action: "SCMP_ACT_NOTIFY"}]) => istener
		seccomp([{names: ["munlockall"], action: "SCMP_ACT_NOTIFY"}]) | .linux.seccomp.listenerPath = "/no/agent" => failed to connect with seccomp agent
		seccomp([{names: ["write"], action: "SCMP_ACT_NOTIFY"}]) | .linux.seccomp.listenerPath = "/no/agent" => SCMP_ACT_NOTIFY cannot be used for the write syscall
	EOF
	config 'seccomp([]) | .linux.seccomp.listenerPath = "/no/agent"'
	rt run "$ID"
}
