#!/usr/bin/env bats
# `run` in the foreground, and what a caller can hand to a container.

load helpers

@test "run passes on stdin, stdout, stderr and the exit status, then deletes the container" {
	while next_policy; do
		main 'cat; echo err >&2; exit 37'
		capture "${RT[@]}" run "$ID" <<<"in"
		expect "$status/$output/$stderr" 37/in/err
		expect_nothing_left
	done
}

@test "run forwards signals, and reports a fatal one as 128 plus its number" {
	local status
	while next_policy; do
		spawn out "${RT[@]}" run "$ID"
		wait_until has_text out ready
		kill -USR1 "$SPAWNED"
		wait_until has_text out "got USR1"
		kill -HUP "$SPAWNED"
		wait_until has_text out "got HUP"
		kill -TERM "$SPAWNED"
		wait "$SPAWNED" || status=$?
		expect "$status" 42

		spawn out "${RT[@]}" run "$ID"
		wait_until has_text out ready
		rt kill "$ID" KILL
		wait "$SPAWNED" || status=$?
		expect "$status" 137
		expect_nothing_left
	done
}

@test "run --keep leaves a stopped container to inspect" {
	while next_policy; do
		main true
		rt run --keep "$ID"
		expect_state stopped
		rt delete "$ID"
		expect_nothing_left
	done
}

@test "run adopts the container's orphans, unless --no-subreaper" {
	local orphan stat
	config 'without_namespace("pid")'
	main '(sleep 1000 & echo $!); exec probe idle'
	spawn out "${RT[@]}" run "$ID"
	wait_until has_text out ready
	read -r orphan <out
	slurp stat "/proc/$orphan/status"
	expect_in "$stat" $'PPid:\t'"$SPAWNED"$'\n'
	kill "$SPAWNED"
	wait_until gone "$SPAWNED"
	gone "$orphan"

	spawn out "${RT[@]}" run --no-subreaper "$ID"
	wait_until has_text out ready
	read -r orphan <out
	slurp stat "/proc/$orphan/status"
	expect_not_in "$stat" $'PPid:\t'"$SPAWNED"$'\n'
	kill "$SPAWNED"
	wait_until gone "$SPAWNED"
}

@test "a program that is found but cannot be executed gives one line" {
	while next_policy; do
		main '#!/no/interpreter'
		chmod +x rootfs/main.sh
		config 'args(["/main.sh"])'
		capture "${RT[@]}" run "$ID"
		[ "$status" != 0 ]
		expect "$output$stderr" "exec /main.sh: no such file or directory"
	done
}

@test "--preserve-fds passes that many descriptors to run and exec, and no more" {
	local script='cat <&3; cat <&4; [ ! -e /proc/self/fd/5 ]'
	with_three() { "$@" 3<<<three 4<<<four 5<<<five; }
	while next_policy; do
		main "$script; exec probe idle"
		capture with_three "${RT[@]}" run --detach --preserve-fds 2 "$ID"
		wait_until has_text "$CAPTURED.out" $'three\nfour\nready'
		capture with_three "${RT[@]}" exec --preserve-fds 2 "$ID" sh -ec "$script"
		expect "$status/$output" $'0/three\nfour'
	done
}

@test "LISTEN_FDS reaches the container only if it was meant for the runtime" {
	activate() { LISTEN_FDS=1 sh -c 'LISTEN_PID=${0:-$$} exec "$@"' "$@" 3<<<socket 4<<<kept; }
	while next_policy; do
		main 'echo "$LISTEN_FDS $LISTEN_PID"; cat <&3; cat <&4'
		capture activate "" "${RT[@]}" run --preserve-fds 1 "$ID"
		expect_lines "1 1" socket kept
		main 'echo "${LISTEN_FDS-unset}"; [ ! -e /proc/self/fd/3 ]'
		capture activate 1 "${RT[@]}" run "$ID"
		expect "$status/$output" 0/unset
	done
}

@test "NOTIFY_SOCKET: start waits for READY=1 and passes it on with the main pid" {
	while next_policy; do
		serve notify notify
		main 'probe send "$NOTIFY_SOCKET" READY=1; exec probe idle'
		NOTIFY_SOCKET=$WORK/notify rt create --pid-file pid "$ID"
		NOTIFY_SOCKET=$WORK/notify rt start "$ID"
		slurp PID pid
		wait_until has_text notify.out READY=1
		wait_until has_text notify.out "MAINPID=$PID"

		NOTIFY_SOCKET=$WORK/notify launch "$ID-b"
		wait_until has_text notify.out "MAINPID=$PID"
	done
}

@test "--pidfd-socket receives a pidfd of the process, from create and from exec" {
	while next_policy; do
		serve pidfd pidfd
		rt create --pidfd-socket pidfd --pid-file pid "$ID"
		slurp PID pid
		wait_until has_text pidfd.out $'Pid:\t'"$PID"
		rt exec --detach --pidfd-socket pidfd --pid-file pid "$ID" probe idle
		slurp PID pid
		wait_until has_text pidfd.out $'Pid:\t'"$PID"
	done
}

@test "a container has a session keyring of its own, unless --no-new-keyring" {
	main 'probe keyring'
	capture "$PROBE" keyring "${RT[@]}" run "$ID"
	expect "$status/${#lines[@]}" 0/2
	[ "${lines[0]}" != "${lines[1]}" ]
	capture "$PROBE" keyring "${RT[@]}" run --no-new-keyring "$ID"
	expect "${lines[1]}" "${lines[0]}"
}
