#!/usr/bin/env bats
# Terminals: in the foreground, and handed over through a console socket.

load helpers

@test "run gives the process a controlling terminal of the container's, owned by its user" {
	while next_policy; do
		config '.process.terminal = true | user(1000; 100)'
		main 'tty; stat -c "%u %g %a" /dev/pts/0; [ /dev/console -ef /dev/pts/0 ]
			echo controlling >/dev/tty; echo reopened >/dev/stderr; exit 37'
		capture "$PROBE" terminal "${RT[@]}" run "$ID"
		expect_lines /dev/pts/0 "1000 5 620" controlling reopened "modes restored"
		expect "$status" 37
	done
}

@test "run and exec relay typing, Ctrl-C and the window's size" {
	local script='stty -echo
		until [ "$(stty size 2>&1)" = "24 80" ]; do :; done
		echo "<type>"; read -r line; echo "read $line"
		echo "<resize>"; until [ "$(stty size)" = "50 132" ]; do :; done
		trap "exit 9" INT; echo "<interrupt>"; while :; do :; done'
	local wanted=("<type>" "read typed" "<resize>" "<interrupt>" "modes restored")
	while next_policy; do
		launch
		capture "$PROBE" terminal "${RT[@]}" exec --tty "$ID" sh -c "$script"
		expect_lines "${wanted[@]}"
		expect "$status" 9

		config '.process.terminal = true'
		main "set +e; $script"
		capture "$PROBE" terminal "${RT[@]}" run "$ID-b"
		expect_lines "${wanted[@]}"
		expect "$status" 9
	done
}

@test "all that a process wrote to its terminal arrives, with stdin closed and stdout a file" {
	config '.process.terminal = true'
	main 'seq 20000'
	capture "$PROBE" terminal sh -c '"$@" </dev/null >out' sh "${RT[@]}" run "$ID"
	expect "$status" 0
	seq 20000 | cmp - out
}

@test "--console-socket receives the terminal, at the config's size, from create and exec" {
	local show='tty; stty size; exec probe idle'
	while next_policy; do
		config '.process += {terminal: true, consoleSize: {height: 33, width: 111}}'
		main "$show"
		serve console first
		# The shim accepts only after the runtime has exited.
		kill -STOP "$SPAWNED"
		rt create --console-socket "$WORK/first" "$ID"
		kill -CONT "$SPAWNED"
		rt start "$ID"
		wait_until has_text first.out $'/dev/pts/0\r\n33 111\r\nready'

		serve console second
		echo '{"terminal": true, "consoleSize": {"height": 44, "width": 122}, "cwd": "/",
			"env": ["PATH=/bin"], "args": ["sh", "-c", "'"$show"'"]}' >process.json
		rt exec --detach --console-socket second --process process.json "$ID"
		wait_until has_text second.out $'/dev/pts/1\r\n44 122\r\nready'
	done
}

@test "a terminal and a console socket must come together, and the socket must answer" {
	rt_fails 1 "cannot use console socket" create --console-socket socket "$ID"
	config '.process.terminal = true'
	rt_fails 1 "cannot allocate tty" create "$ID"
	rt_fails 1 "cannot allocate tty" run --detach "$ID"
	rt_fails 1 "cannot use console socket" run --console-socket socket "$ID"
	rt_fails 1 "no such file or directory" create --console-socket socket "$ID"
	expect_nothing_left
}
