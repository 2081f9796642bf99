#!/usr/bin/env bats
# The six kinds of hook: when and where they run, what they are given, and their failures.

load helpers

@test "hooks run in order, each in its own step and namespace, with the state on stdin" {
	local states
	while next_policy; do
		config --arg out "$WORK/shared" 'share | .annotations = {key: "value"} | args(["true"])
			| reduce ("prestart", "createRuntime", "createContainer", "poststart", "poststop") as $kind (.;
				hook($kind; "cd \($out); cat >>states; echo \($kind) $(cat /proc/sys/kernel/hostname) >>order"))
			| hook("startContainer"; "cd /shared; cat >>states; echo startContainer $(hostname) >>order")
			| hook("prestart"; "echo second >>\($out)/order") | .hostname = "inside"'
		: >shared/states
		: >shared/order
		chmod 666 shared/{states,order}
		rt create --pid-file pid "$ID"
		slurp PID pid
		slurp output shared/order
		expect_match "$output" $'^prestart [^\n]+\nsecond\ncreateRuntime [^\n]+\ncreateContainer [^\n]+$'
		expect_not_in "${output%createContainer*}" inside
		: >shared/order
		rt start "$ID"
		expect_file shared/order $'startContainer inside\npoststart '"$HOSTNAME"
		wait_until gone "$PID"
		: >shared/order
		rt delete "$ID"
		expect_file shared/order "poststop $HOSTNAME"
		states=$(jq -s . shared/states)
		expect_json "$states" 'length == 6' \
			"all(.id == \"$ID\" and .bundle == \"$WORK\" and .annotations.key == \"value\")" \
			"[.[0, 1, 4].pid] == [$PID, $PID, $PID]" \
			'[.[3, 4, 5].status] == ["created", "running", "stopped"]'
	done
}

@test "a hook gets its own arguments and environment, and no stray descriptor" {
	with_stray() { "$@" 7>stray; }
	while next_policy; do
		config --arg out "$WORK/shared" 'share | args(["true"]) | .process.env += ["FROM=process"]
			| .hooks.createRuntime = [{path: "/bin/sh", env: ["FROM=hook"], args: ["name", "-c",
				"echo $0 $FROM ${SECRET-none} >\($out)/runtime; [ ! -e /proc/self/fd/7 ]"]}]
			| hook("startContainer"; "echo $FROM $(id -u) $(ls /proc/self/fd) >/shared/start") | user(9; 9)'
		SECRET=1 capture with_stray "${RT[@]}" run "$ID"
		expect "$status" 0
		expect_file shared/runtime "name hook none"
		expect_file shared/start "process 9 0 1 2 3"
	done
}

@test "createRuntime can reach the container's network, and createContainer can mount in its rootfs" {
	while next_policy; do
		echo mounted >shared/file
		config --arg work "$WORK" 'hook("createContainer"; "mount --bind \($work)/shared ./mnt")
			| hook("createRuntime"; "nsenter -n -t $(sed -E \"s/.*\\\"pid\\\":([0-9]+).*/\\1/\") ip link set lo mtu 1234")'
		run_script 'cat /mnt/file /sys/class/net/lo/mtu'
		expect_lines mounted 1234
	done
}

@test "a failing hook stops the container with its number and words, and poststop still runs" {
	local kind
	while next_policy; do
		for kind in prestart createRuntime createContainer startContainer poststart; do
			config --arg kind "$kind" --arg out "$WORK/shared" 'hook($kind; "true")
				| hook($kind; "echo the reason >&2; exit 3") | hook("poststop"; "echo \($kind) >\($out)/last")'
			capture "${RT[@]}" run "$ID"
			[ "$status" != 0 ]
			expect_in "$stderr" "error running $kind hook #1" "the reason"
			expect_file shared/last "$kind"
			[ "$kind" = poststart ] || expect "$output" ""
		done
		expect_nothing_left
	done
}

@test "a poststart hook that fails in start takes the container away" {
	config --arg out "$WORK/shared" 'hook("poststart"; "exit 3") | hook("poststop"; "echo ran >>\($out)/last")'
	rt create "$ID"
	rt_fails 1 "error running poststart hook #0" start "$ID"
	expect_file shared/last ran
	rt_fails 1 "does not exist" state "$ID"
	expect_nothing_left
}

@test "a hook that is missing or outlasts its timeout is an error, and is ended" {
	local hook
	config --arg out "$WORK/shared" 'hook("createRuntime"; "echo $$ >\($out)/pid; exec sleep 1000")
		| .hooks.createRuntime[0].timeout = 1'
	rt_fails 1 timeout create "$ID"
	slurp hook shared/pid
	gone "$hook"
	expect_refusals <<<'.hooks.prestart = [{path: "/no/such/hook"}] => no such file or directory'
}

@test "a failing poststop hook is a warning, and the next one runs" {
	config --arg out "$WORK/shared" 'hook("poststop"; "exit 1") | hook("poststop"; ": >\($out)/ran")'
	rt create "$ID"
	rt --log log delete --force "$ID"
	[ -e shared/ran ]
	slurp output log
	expect_in "$output" level=warning poststop
	expect_nothing_left
}
