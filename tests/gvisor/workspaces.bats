#!/usr/bin/env bats
# Jobs and workspaces with --kernel gvisor: what holds on that kernel alone. The lanes gvisor-verdicts
# and gvisor-workspaces run the tests that hold on both.
# shellcheck disable=SC2016

load helpers
load ../blackbox/lib/hosts
load ../blackbox/lib/workspace

on_gvisor() {
	small_workspace --kernel gvisor "$@"
}

@test "a job runs on gVisor, and has its verdict, its denied calls and its files" {
	echo in >given
	rt_fails 3 "" sandbox --kernel gvisor --rootfs rootfs --timeout 5m --audit-log audit --result result.json \
		--copy-in given --copy-out made:made sh -c 'uname -r; cat given >made; probe call 435; unshare -U true; exit 3'
	expect_lines 4.4.0 ENOSYS
	expect_file made in
	expect_result '.verdict == "exited"' '.exit_code == 3' '.peak_pids >= 2'
	! have x86_64 || expect_result '.denied_syscalls == ["unshare"]'
	expect_json "$(jq -s . audit)" 'length == 2' 'all(.layers | .kernel == "gvisor" and .network_stack == "gvisor")'
}

@test "a job and an execution leave what they did not read of a file, and no more" {
	local script='read -r line; echo "$line"' rest
	printf '%s\n' first second third >input
	on_gvisor
	{
		rt sandbox --kernel gvisor --rootfs rootfs --timeout 5m sh -c "$script"
		expect_lines first
		inside 0 "$script"
		expect_lines second
		read -r rest
	} <input
	expect "$rest" third
}

@test "the file that Node is told to load is there, where output goes to a file" {
	local script='grep -c setBlocking "${NODE_OPTIONS#--require=}"'
	rt sandbox --kernel gvisor --rootfs rootfs --timeout 5m sh -c "$script"
	expect_lines 1
	on_gvisor
	inside 0 "$script"
	expect_lines 1
}

@test "a workspace stays on gVisor when it wakes, and none of its programs is the host's process" {
	local pid
	on_gvisor
	inside 0 'echo kept >file'
	rt workspace stop "$W"
	start_inside 'uname -r; cat file; sleep 654 & exec probe idle'
	expect_file exec.out $'4.4.0\nkept\nready'
	for pid in /proc/[0-9]*; do
		[[ ! $pid/exe -ef rootfs/bin/probe && ! $pid/exe -ef rootfs/bin/busybox ]] || fail "$pid runs on the host"
	done
	inside 0 'pidof sleep probe | wc -w'
	expect_lines 2
}

@test "cp and a snapshot agree with what gVisor has open, also while it is paused" {
	on_gvisor
	inside 0 'echo old >file; cat file; no cat new; (exec 3>open; echo unclosed >&3; exec sleep 654) &
		until [ -s open ]; do :; done'
	echo fresh >host
	rt workspace pause "$W"
	rt workspace cp host "$W:file"
	rt workspace cp host "$W:new"
	rt workspace cp "$W:open" open
	expect_file open unclosed
	rt workspace snapshot "$W" ready
	rt workspace resume "$W"
	inside 0 'cat file new'
	expect_lines fresh fresh
	new_workspace --kernel gvisor --from ready
	inside 0 'uname -r; cat file open'
	expect_lines 4.4.0 fresh unclosed
}

@test "no link leads cp to the host's /proc or to runsc's files" {
	on_gvisor
	inside 0 'ln -s /proc proc; ln -s /dev/.gvisor stage; echo shared >/dev/shm/file'
	rt_fails 1 "its kernel's own" workspace cp "$W:proc/version" out
	rt_fails 1 "its kernel's own" workspace cp "$W:stage/config.json" out
	rt_fails 1 "its kernel's own" workspace cp config.json "$W:stage/guest"
	rt workspace cp "$W:/dev/shm/file" out
	expect_file out shared
}

@test "a fork loop gets errors and a memory hog its verdict, and the workspace keeps its files" {
	on_gvisor --memory 128m --pids 20
	inside 0 'echo kept >file; sleep 654 &'
	inside 0 'exec probe fork 100'
	((output > 10 && output < 20))
	inside 0 'pidof sleep'
	inside 137 'exec probe allocate 400'
	expect_result '.verdict == "memory"'
	inside 0 'uname -r; cat file'
	expect_lines 4.4.0 kept
}

@test "the next command starts gVisor again, even while the last one is still ending" {
	on_gvisor
	inside 0 'echo kept >file'
	for _ in 1 2 3; do
		inside 137 'cat file; kill 1; sleep 654'
		expect_lines kept
	done
}

@test "a program that kills its supervisor ends with it" {
	on_gvisor
	inside 137 'kill -KILL $PPID; exec sleep 654'
	inside 0 'while grep -qas "^sleep.654" /proc/[0-9]*/cmdline; do :; done' --timeout "$PATIENCE"
}

# Nothing may fork while the supervisor is stopped, since it traces forks too.
@test "a denied call is not made when its supervisor is killed meanwhile" {
	require x86_64
	on_gvisor --policy hardened
	inside 137 'await() { until read -r line <"/proc/$1/stat" && [ -z "${line##*"$2"*}" ]; do :; done; }
		cd /tmp; mkfifo go; (read -r _ <go; exec unshare -U touch made) & echo $! >pid
		kill -STOP $PPID; await $PPID ") T "; echo >go; await $! "(unshare) t "
		kill -KILL $PPID; exec sleep 654' --timeout "$PATIENCE"
	inside 0 'cd /tmp; while grep -qs "^State:.[^Z]" "/proc/$(cat pid)/status"; do :; done; ls' --timeout "$PATIENCE"
	expect_lines go pid
}

@test "the allow-list holds, with the host's TCP/IP" {
	start_hosts
	on_gvisor --allow-host web.hosts.test --allow-host 127.0.0.2 --audit-log audit
	inside 0 'uname -r; wget -qO /dev/null http://web.hosts.test/echo; no wget -qO- http://other.test/
		no wget -Y off -qO- http://127.0.0.2/echo'
	expect_lines 4.4.0
	expect_result '.denied_hosts == ["other.test"]'
	expect_json "$(jq -s . audit)" 'all(.layers | .kernel == "gvisor" and .network_stack == "host")'
}
