#!/usr/bin/env bats
# No command, and no reader of a container's output, waits for something that will not come.
# shellcheck disable=SC2016

load helpers

# at_once ARG...: the runtime, which must end long before any wait of its own would time out.
at_once() {
	capture timeout --signal KILL 25 "${RT[@]}" "$@"
	[ "$status" != 137 ] || fail "it hung: $*"
}

@test "a run that fails is not held up by what a hook left in the pid namespace" {
	local kind
	own_policy '{"extends": "compat", "deadline": 3600}'
	for kind in prestart poststart none; do
		# Without a failing hook, it is the pid file that fails, after the launch.
		config --arg kind "$kind" 'hook("prestart";
			"nsenter --target $(jq .pid) --pid --no-fork sh -c \"sleep 600 >/dev/null 2>&1 &\"")
			| .hooks.prestart[0].env = ["PATH=/usr/bin:/bin"]
			| if $kind == "none" then . else hook($kind; "exit 3") end'
		if [ "$kind" = none ]; then
			at_once run --pid-file missing/pid "$ID"
			expect_in "$stderr" "pid file"
		else
			at_once run "$ID"
			expect_in "$stderr" "error running $kind hook" "exit status 3"
		fi
		expect_nothing_left
	done
}

@test "delete does not wait for the keeper of a create that was killed" {
	own_policy '{"extends": "compat", "deadline": 3600}'
	config --arg out "$WORK/shared" 'hook("createContainer"; "echo waiting >\($out)/hook; exec sleep 600")'
	spawn create.out "${RT[@]}" create "$ID"
	wait_until has_text shared/hook waiting
	kill_child "$SPAWNED"
	at_once delete --force "$ID"
	expect "$status" 0
	expect_nothing_left
}

@test "a pause lets no exec in before the deadline's clock runs" {
	own_policy '{"extends": "compat", "deadline": 3600}'
	rt create "$ID"
	rt pause "$ID"
	at_once exec --ignore-paused "$ID" true
	expect_in "$stderr" "cannot exec before the start"
}

@test "a FIFO's reader sees its end when the container closes it" {
	next_policy hardened
	main 'echo last; exec probe idle >/dev/null'
	mkfifo -m 600 out
	spawn copy cat out
	"${RT[@]}" run --detach "$ID" >out 2>err 3>&- 4>&-
	wait_until gone "$SPAWNED"
	expect_file copy last
}

@test "a FIFO that nobody reads does not hold back the other stream" {
	next_policy hardened
	main 'echo odd; sleep 0.2; dd if=/dev/zero bs=64k count=16 & sleep 1; echo through >&2; wait'
	mkfifo -m 600 out
	spawn idle sh -c 'exec sleep 600 <out'
	"${RT[@]}" run --detach "$ID" >out 2>err 3>&- 4>&-
	wait_until has_text err through
	kill_child "$SPAWNED"
}
