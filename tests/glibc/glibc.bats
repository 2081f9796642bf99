#!/usr/bin/env bats
# The programs that tests/glibc/build made, on glibc 2.34. $REDOUBT names them.

load ../blackbox/helpers

# expect_old_glibc PID
expect_old_glibc() {
	capture grep -m 1 -o '/.*/libc\.so\.6$' "/proc/$1/maps"
	grep -q 'release version 2\.34\.' "$output" || fail "it runs on $output"
}

@test "glibc 2.34: a container is created, entered, signalled and deleted" {
	while next_policy compat hardened untrusted; do
		echo bound >shared/file
		config share
		launch
		exec_script 'cat /shared/file; readlink /proc/1/exe'
		expect_lines bound /bin/probe
		spawn events "${RT[@]}" events "$ID"
		wait_until has_text "/proc/$SPAWNED/maps" yajl
		expect_old_glibc "$SPAWNED"
		rt kill "$ID" TERM
		wait_until gone "$PID"
		rt delete "$ID"
	done
}

@test "glibc 2.34: the sandbox and the service run a job" {
	capture "$REDOUBT" sandbox sh -c 'echo $((6 * 7))'
	expect "$status $output" "0 42"
	spawn service.out "${REDOUBT%/*}/redoubt-serve" --listen "unix:$WORK/socket" --state "$WORK/jobs" --pool 1
	wait_until has_text service.out 'listening on'
	expect_old_glibc "$SPAWNED"
	capture curl --silent --unix-socket socket --data '{"language": "sh", "code": "echo $((6 * 7))"}' \
		'http://localhost/v1/jobs?wait=true'
	expect_json "$output" '.stdout == "42\n"'
	kill "$SPAWNED"
	wait "$SPAWNED"
}

@test "glibc 2.34: the ordinary build needs no later one either" {
	capture objdump --dynamic-syms "$HERE"/../../build/redoubt{,-serve}
	expect_in "$output" GLIBC_2.34
	! grep -E 'GLIBC_2\.(3[5-9]|[4-9][0-9])' <<<"$output" || fail "these symbols are newer"
}
