#!/usr/bin/env bats
# `sandbox`: every way in which a job ends. The box bounds the hogs too.
# shellcheck disable=SC2016

load helpers
load lib/sandbox

# Long enough for a shell to start, even in the virtual machine or on gVisor.
SHORT=${PLAIN_REDOUBT:+2000}
[ -z "${REDOUBT_VM:-}" ] || SHORT=4000
SHORT=${SHORT:-500}

no_sleeper() {
	local file name
	for file in /proc/[0-9]*/cmdline; do
		mapfile -d '' name 2>/dev/null <"$file" || continue
		[ "${name[*]}" != "sleep 654" ] || return 1
	done
}

is_childless() {
	local children
	slurp children "/proc/$1/task/$1/children" && [ -z "$children" ]
}

@test "sandbox: a sleeper times out, whatever ignores SIGTERM, and its output is kept" {
	job 124 --timeout "${SHORT}ms" sh -c 'trap "" TERM; setsid sleep 654 & echo before; sleep 654'
	expect_lines before
	expect_match "$stderr" '^redoubt: the job was ended by the time limit of [0-9]+ m?s; --timeout raises it$'
	expect_result '.verdict == "timeout"' '.exit_code == null' '.signal == 9' \
		'.limits_hit == ["timeout"]' ".wall_ms >= $SHORT" ".wall_ms < $SHORT * 5"
	no_sleeper
}

@test "sandbox: a busy loop times out, on half a CPU" {
	job 124 --timeout "$((SHORT * 2))ms" sh -c 'while :; do :; done'
	expect_result '.verdict == "timeout"' '.cpu_ms > 0' '.cpu_ms < .wall_ms * 0.7'
}

@test "sandbox: --cpu-time counts all of a job's processes, and not its sleep" {
	job 137 --cpu-time "${SHORT}ms" --cpus 2 sh -c 'spin() { while :; do :; done; }; spin & spin & wait'
	expect_in "$stderr" "CPU time limit" --cpu-time
	expect_result '.verdict == "cpu"' '.limits_hit == ["cpu"]' ".cpu_ms >= $SHORT" ".cpu_ms < $SHORT * 2"
	job 0 --cpu-time "$((SHORT / 2))ms" sleep "${SHORT}e-3"
}

# bats test_tags=kernel
@test "sandbox: a memory hog is named as one, even below a shell" {
	job 137 --memory 32m --cpus 2 tail /dev/zero
	expect "$stderr" "redoubt: the job was ended by the memory limit of 32 MiB; --memory raises it"
	expect_result '.verdict == "memory"' '.limits_hit == ["memory"]' '.signal == 9' \
		'.peak_memory_bytes > 30e6' '.peak_memory_bytes < 36e6'
	job 137 --memory 32m --cpus 2 sh -c 'tail /dev/zero; exit $?'
	expect_result '.verdict == "memory"'
}

# bats test_tags=kernel
@test "sandbox: a fork loop stops at the process limit" {
	job 2 --pids 12 sh -c 'i=0; while [ $((i += 1)) -lt 200 ]; do sleep 654 & done'
	expect_in "$stderr" "ran into the process limit of 12; --pids raises it"
	expect_result '.verdict == "exited"' '.limits_hit == ["pids"]' '.peak_pids >= 12' '.peak_pids <= 13'
	no_sleeper
}

@test "sandbox: a disk filler stops at the cap that /work and /tmp share" {
	job 1 --scratch 4m sh -c 'head -c 3m /dev/zero >/tmp/a && head -c 3m /dev/zero >/work/b'
	expect_in "$stderr" "No space left" "scratch limit of 4 MiB; --scratch raises it"
	expect_result '.verdict == "exited"' '.limits_hit == ["scratch"]'
}

@test "sandbox: too many files are named as such, be they empty or small" {
	local content
	for content in '' x; do
		job 1 --scratch 256k sh -c 'i=0; while printf "$0" >$((i += 1)); do :; done; exit 1' "$content"
		expect_in "$stderr" "limit of 64 files (inodes)" --scratch
		expect_result '.limits_hit == ["inodes", "scratch"]'
	done
	mkdir many
	touch many/{1..300}
	job 125 --scratch 256k --copy-in many true
	expect_in "$stderr" "too many files" --scratch
}

@test "sandbox: an output flood is cut at the limit, and output of just that size is not" {
	job 137 --output-limit 10 sh -c 'echo 12345 >&2; sleep 0.1; exec yes'
	expect_lines y y
	expect_in "$stderr" 12345 --output-limit
	expect_result '.verdict == "output"' '.output_bytes == 10' '.limits_hit == ["output"]'
	job 0 --output-limit 3 echo ab
	job 137 --output-limit 3 echo abc
	expect_result '.verdict == "output"'
	"${RT[@]}" sandbox --timeout 200 --cpus 2 yes >flood || true
	expect "$(stat -c %s flood)" $((16 << 20))
}

@test "sandbox: a reader who stalls does not hold up the time limit" {
	mkfifo pipe
	"${RT[@]}" sandbox --timeout "${SHORT}ms" --result result.json \
		yes >pipe 2>errors 3>&- &
	SPAWNED=$!
	exec 8<pipe
	read -r _ <&8
	wait_until is_childless "$SPAWNED"
	cat <&8 >rest
	await_job 124
	expect_result ".output_bytes == $(stat -c %s rest) + 2"
}

@test "sandbox: input from a named pipe ends, though its writer left before the start" {
	mkfifo pipe
	echo early >pipe 3>&- &
	exec 8<pipe
	wait $!
	expect "$("${RT[@]}" sandbox --timeout "$PATIENCE" sh -c 'cat; echo end' <&8)" $'early\nend'
}

@test "sandbox: a crash is told from an exit with the same status" {
	job 139 sh -c 'kill -SEGV $$'
	expect_result '.verdict == "signaled"' '.signal == 11' '.exit_code == null'
	job 139 sh -c 'exit 139'
	expect_result '.verdict == "exited"' '.signal == null' '.exit_code == 139'
	job 137 sh -c 'kill -KILL $$'
	expect_result '.verdict == "signaled"' '.limits_hit == []'
}

@test "sandbox: denied calls are named, each once" {
	job 0 sh -c 'unshare --user true; unshare --user true; chroot / true; true'
	expect_in "$stderr" "Operation not permitted"
	expect_result '.verdict == "exited"' '.denied_syscalls == ["unshare", "chroot"]'
}

@test "sandbox: signals reach the program as they reach any process" {
	start_job sh -c 'trap "echo caught; exit 5" TERM; echo ready; sleep 654 & wait'
	kill -TERM "$SPAWNED"
	await_job 5
	expect_file job.out $'ready\ncaught'
	start_job sh -c 'echo ready; exec sleep 654'
	kill -HUP "$SPAWNED"
	await_job 129
	expect_result '.verdict == "signaled"' '.signal == 1'
}

@test "sandbox: at a terminal the job gets only pipes, and a second Ctrl-C kills it" {
	require_program python3
	capture /usr/bin/python3 -c '
import os, pty, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
pid, terminal = pty.fork()
if not pid: os.execv(sys.argv[1], sys.argv[1:])
def answer(prompt, keys):
    seen = b""
    while prompt not in seen: seen += os.read(terminal, 100)
    os.write(terminal, keys)
answer(b"pipes", b"typed\n")
answer(b"got typed", b"\x1a\x03")
answer(b"ignored", b"\x03")
print(os.waitstatus_to_exitcode(os.waitpid(pid, os.WUNTRACED)[1]))' \
		"${RT[@]}" sandbox --timeout "$((PATIENCE * 5))" sh -c 'trap "echo ignored" INT
			[ -p /dev/stdin ] && [ -p /dev/stdout ] && [ -p /dev/stderr ] && echo pipes
			read -r line; echo "got $line"; while :; do sleep 654 & wait; done'
	expect_lines 137
}

@test "sandbox: orphans are reaped, and end with the program" {
	job 0 --pids 8 sh -ec 'for i in 1 2 3 4 5 6 7 8 9 10; do (true &); sleep 0.02; done; sleep 654 &'
	expect_result '.limits_hit == []'
	no_sleeper
}

@test "sandbox: when redoubt is killed its job dies, and the next call clears the rest" {
	start_job sh -c 'setsid sleep 654 & echo ready; exec sleep 654'
	job 0 true
	! no_job_left || fail "a live job was cleared away"
	kill -KILL "$SPAWNED"
	await_job 137
	wait_until no_sleeper
	! no_job_left || fail "there was nothing to clear"
	job 0 true
	no_job_left
}
