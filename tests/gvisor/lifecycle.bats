#!/usr/bin/env bats
# A container under gVisor looks to its caller as any other does.

load helpers

@test "the process is the config's: user, capabilities, limits, umask, directory and bytes" {
	local script='id; umask; pwd; ulimit -Sn; ulimit -Hn; grep CapBnd /proc/self/status
		echo "$HOME $A"; hostname; echo reopened >/dev/stdout'
	local wanted=("uid=65534(nobody) gid=100 groups=5(tty)" 0027 /etc 100 200
		$'CapBnd:\t0000000000000020' "/home a b" guest reopened)
	config 'caps("KILL") | rlimit("RLIMIT_NOFILE"; 100; 200) | .process.rlimits |= .[-1:]
		| .process.user = {uid: 65534, gid: 100, umask: 23, additionalGids: [5]}
		| .process.cwd = "/etc" | .process.env += ["A=a b"] | .hostname = "guest"'
	run_script "$script"
	expect_lines "${wanted[@]}"
	main 'echo $$; exec probe idle'
	launch
	has_text "$LOG" $'1\nready'
	exec_script "$script"
	expect_lines "${wanted[@]}"
	rt exec "$ID" echo $'\xff\xfe'
	expect "$output" $'\xff\xfe'
}

@test "statuses, missing programs and stdin are as on the host's kernel" {
	main 'cat; exit 37'
	rt_fails 37 "" run "$ID" <<<typed
	expect_lines typed
	config 'args(["absent"])'
	rt_fails 1 "executable file not found" create "$ID"
	config '.'
	main 'exec probe idle'
	launch
	rt_fails 38 "" exec "$ID" sh -c 'cat; exit 38' <<<typed
	expect_lines typed
	rt_fails 139 "" exec "$ID" sh -c 'kill -SEGV $$'
	rt_fails 255 "executable file not found" exec "$ID" absent
	echo 'no program' >rootfs/bin/text
	chmod +x rootfs/bin/text
	rt_fails 255 "exec format error" exec "$ID" text
}

@test "output to a plain file loses no line" {
	main 'for i in 1 2 3; do echo "out $i"; echo "err $i" >&2; done'
	"${RT[@]}" run "$ID" >log 2>&1 3>&-
	expect "$(sort log | xargs)" "err 1 err 2 err 3 out 1 out 2 out 3"
}

@test "a file that anyone may open is read and written from where the caller is in it" {
	install -m 666 /dev/null log
	printf '%s\n' first second >input
	chmod 644 input
	main 'cat; echo error >&2; echo last'
	{
		read -r
		echo before
		"${RT[@]}" run --detach --pid-file pid "$ID" 3>&-
	} <input >log 2>&1
	wait_until gone "$(<pid)"
	rt delete "$ID"
	expect "$(xargs <log)" "before second error last"
}

@test "a preserved file goes on from the caller's offset, and the caller from the program's" {
	launch
	{
		echo before >&3
		"${RT[@]}" exec --preserve-fds 1 "$ID" sh -c 'echo inside >&3'
		echo after >&3
	} 3>log
	expect "$(xargs <log)" "before inside after"
}

@test "signals reach the workload, and not gVisor" {
	main 'probe idle >/tmp/second & until [ -s /tmp/second ]; do :; done; exec probe idle'
	launch
	rt kill "$ID" USR1
	wait_until has_text "$LOG" "got USR1"
	rt kill --all "$ID" HUP
	exec_script 'until grep -q HUP /tmp/second; do :; done; cat /tmp/second'
	expect_lines ready "got HUP"
	rt pause "$ID"
	expect_state paused
	rt kill "$ID" USR2
	rt resume "$ID"
	wait_until has_text "$LOG" "got USR2"
	rt kill "$ID" TERM
	wait_until gone "$PID"
	has_text "$LOG" "got TERM"
}

@test "a created container runs nothing, and a signal ends it" {
	config share
	main 'touch /shared/ran'
	rt create --pid-file pid "$ID"
	rt_fails 255 "before the start" exec "$ID" touch /shared/ran
	rt kill "$ID" TERM
	wait_until gone "$(<pid)"
	[ ! -e shared/ran ]
}

@test "an exec's process takes its stand-in's signals, and dies with it" {
	launch
	rt exec --detach --pid-file exec.pid "$ID" probe idle marked
	local log=$CAPTURED.out
	wait_until has_text "$log" ready
	kill -USR1 "$(<exec.pid)"
	wait_until has_text "$log" "got USR1"
	! no_guest_process marked || fail "it is not listed"
	kill -KILL "$(<exec.pid)"
	wait_until no_guest_process marked
}

@test "a terminal relays typing, Ctrl-C and the window's size" {
	local script='stty -echo; [ -t 0 ] || exit
		until [ "$(stty size 2>&1)" = "24 80" ]; do :; done
		echo "<type>"; read -r line; echo "read $line"
		echo "<resize>"; until [ "$(stty size)" = "50 132" ]; do :; done
		trap "exit 9" INT; echo "<interrupt>"; while :; do :; done'
	local wanted=("<type>" "read typed" "<resize>" "<interrupt>" "modes restored")
	launch
	capture "$PROBE" terminal "${RT[@]}" exec --tty "$ID" sh -c "$script"
	expect_lines "${wanted[@]}"
	expect "$status" 9
	config '.process.terminal = true'
	main "set +e; $script"
	capture "$PROBE" terminal "${RT[@]}" run "$ID-b"
	expect_lines "${wanted[@]}"
	expect "$status" 9
}

@test "the container ends when gVisor's kernel is killed" {
	local pid name
	spawn run.out "${RT[@]}" run --pid-file pid "$ID"
	wait_until has_text run.out ready
	PID=$(<pid)
	host_processes
	for pid in "${PIDS[@]}"; do
		mapfile -d '' name <"/proc/$pid/cmdline"
		[ "${name[0]:-}" != runsc-sandbox ] || break
	done
	kill -KILL "$pid"
	status=0
	wait "$SPAWNED" || status=$?
	expect "$status" 137
}
