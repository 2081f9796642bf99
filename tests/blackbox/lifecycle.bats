#!/usr/bin/env bats
# create, start, state, kill, delete and list, as an engine calls them.

load helpers

@test "a container goes from created through running to stopped, and is deleted" {
	while next_policy; do
		config '.annotations = {"a/b": "c\"d"}'
		rt create --pid-file pid "$ID"
		LOG=$CAPTURED.out
		expect "$output$stderr" ""
		IFS= read -r -d '' PID <pid || true
		expect_match "$PID" '^[0-9]+$'
		rt state "$ID"
		expect_json "$output" ".id == \"$ID\" and .pid == $PID and .status == \"created\"" \
			".bundle == \"$WORK\" and .rootfs == \"$WORK/rootfs\"" \
			'.ociVersion == "1.3.0" and .annotations == {"a/b": "c\"d"}' \
			'.created | sub("\\.\\d+"; "") | now - fromdate | fabs < 600'
		# Engines attach the network at this point.
		[ ! "/proc/$PID/ns/net" -ef /proc/self/ns/net ]
		expect_file "$LOG" ""

		rt start "$ID"
		wait_until has_text "$LOG" ready
		expect_file "/proc/$PID/comm" probe
		expect_state running

		rt kill "$ID"
		wait_until gone "$PID"
		expect_file "$LOG" $'ready\ngot TERM'
		expect_state stopped
		expect_in "${output//[[:space:]]/}" '"pid":0,'
		rt delete "$ID"
		expect_nothing_left
	done
}

@test "a command in the wrong state gives runc's message and changes nothing" {
	launch
	rt_fails 1 "container with given ID already exists" create "$ID"
	rt_fails 1 "cannot start an already running container" start "$ID"
	rt_fails 1 "cannot delete container $ID that is not stopped: running" delete "$ID"
	rt_fails 1 "container not paused" resume "$ID"
	rt_fails 1 'unknown signal "NOPE"' kill "$ID" NOPE
	expect_state running
	expect_file "$LOG" ready

	rt kill "$ID" KILL
	wait_until gone "$PID"
	rt_fails 1 "container with given ID already exists" run "$ID"
	rt_fails 1 "cannot start a container that has stopped" start "$ID"
	rt_fails 1 "container not running" kill "$ID" 9
	rt_fails 1 "container not running" pause "$ID"
	rt_fails 1 "container not running" update --pids-limit 9 "$ID"
	rt_fails 1 "is not running" events --stats "$ID"
	rt_fails 255 "cannot exec in a stopped container" exec "$ID" true
	rt kill --all "$ID" 9
	expect_state stopped
}

@test "kill takes a signal by number or by name, with or without SIG" {
	local pair
	while next_policy; do
		launch
		for pair in 1:HUP USR1:USR1 SIGUSR2:USR2 sigwinch:WINCH 40:RT; do
			rt kill "$ID" "${pair%:*}"
			wait_until has_text "$LOG" "got ${pair#*:}"
		done
		rt kill "$ID" 0
		expect_state running
	done
}

@test "a created container can be signalled or deleted, and its program never runs" {
	while next_policy; do
		main 'echo ran'
		rt create --pid-file pid "$ID"
		LOG=$CAPTURED.out
		slurp PID pid
		rt kill "$ID" TERM
		wait_until gone "$PID"
		expect_state stopped
		expect_file "$LOG" ""

		rt create --pid-file pid "$ID-b"
		LOG=$CAPTURED.out
		slurp PID pid
		rt delete "$ID-b"
		gone "$PID"
		expect_file "$LOG" ""
	done
}

@test "delete --force ends a running or paused container, and frees its id" {
	while next_policy; do
		launch
		rt delete --force "$ID"
		gone "$PID"
		launch
		rt pause "$ID"
		rt delete -f "$ID"
		gone "$PID"
		expect_nothing_left
	done
}

@test "without a pid namespace of its own, kill KILL and delete end every process" {
	local command straggler
	config 'without_namespace("pid")'
	main 'sleep 1000 & echo $!; exec probe idle'
	for command in "kill $ID KILL" "kill --all $ID 9" "delete $ID"; do
		launch
		read -r straggler <"$LOG"
		rt kill "$ID" TERM
		wait_until gone "$PID"
		kill -0 "$straggler"
		# shellcheck disable=SC2086
		rt $command
		wait_until gone "$straggler"
		rt delete --force "$ID"
	done
}

@test "a missing program fails create, in the words that give Docker's 126 and 127" {
	while next_policy; do
		expect_refusals <<-'EOF'
			args(["nope"]) => executable file not found in $PATH
			args(["/bin/nope"]) => no such file or directory
			args(["/etc/passwd"]) => permission denied
			args(["/etc"]) => is a directory
			args(["sh"]) | .process.env = ["PATH=/tmp"] => executable file not found in $PATH
		EOF
	done
}

@test "list shows containers in order as a table, as ids and as JSON, for its --root only" {
	rt list --quiet
	expect "$output" ""
	rt create "$ID-b"
	launch "$ID-a"
	rt list
	expect_match "${lines[0]}" "^ID +PID +STATUS +BUNDLE +CREATED +OWNER$"
	expect_match "${lines[1]}" "^$ID-a +$PID +running +$WORK +20[^ ]+ +root$"
	expect_match "${lines[2]}" "^$ID-b +[0-9]+ +created "
	rt list -q
	expect_lines "$ID-a" "$ID-b"
	rt list --format=json
	expect_json "$output" 'map(.status) == ["running", "created"]' \
		".[0] | .id == \"$ID-a\" and .pid == $PID and .owner == \"root\" and .bundle == \"$WORK\""

	capture "$REDOUBT" --root "$WORK/shared" list -q
	expect "$status:$output" 0:
}

@test "the pid file is relative to the caller, and the rootfs to the bundle" {
	while next_policy; do
		cd shared
		launch "$ID" --bundle .. --pid-file ../pid
		rt create --bundle "$WORK" --pid-file here "$ID-b"
		[ -s here ]
		cd "$WORK"
		config --arg root "$WORK/rootfs" '.root.path = $root | args(["echo", "absolute"])'
		rt run "$ID-c"
		expect_lines absolute
		config '.root.path = "." | args(["echo", "dot"])'
		echo "$JSON" >rootfs/config.json
		rt run --bundle rootfs "$ID-d"
		expect_lines dot
	done
}

@test "create keeps none of the caller's other descriptors open" {
	local link
	with_stray() { "$@" 7>stray; }
	while next_policy; do
		capture with_stray "${RT[@]}" --log log create --pid-file pid "$ID"
		slurp PID pid
		for link in "/proc/$PID/fd"/*; do
			[ ! "$link" -ef stray ]
		done
		rt start "$ID"
		wait_until has_text "/proc/$PID/comm" probe
		expect "$(cd "/proc/$PID/fd" && echo *)" "0 1 2"
	done
}

@test "another runtime's directory under the root is named, and left alone" {
	mkdir -p "state/$ID"
	rt_fails 1 "state/$ID already exists, and is not redoubt's" create "$ID"
	rmdir "state/$ID"
}
