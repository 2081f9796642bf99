#!/usr/bin/env bats
# Options, help, logs, and the commands that need no container.

load helpers

@test "--version has the lines that engines parse, and the word version once" {
	rt --version
	expect_match "${lines[0]}" '^redoubt version [0-9]+\.[0-9]+\.[0-9]+'
	expect_in "$output" $'\ncommit: ' $'\nspec: 1.3.0'
	expect_not_in "${output#*version}" version
}

@test "every command has help, and the main help lists it" {
	rt --help
	local overview=$output command
	for command in create start run state kill delete list spec exec pause resume ps update \
		events features; do
		expect_in "$overview" " $command"
		rt "$command" --help
		expect "${lines[0]}" NAME:
		expect_in "${lines[1]}" " $command - "
	done
	rt help kill
	expect_in "${lines[1]}" " kill - "
	rt run -h
	expect_in "$output" --bundle --detach --keep --console-socket
}

@test "a wrong command, flag or argument count gives runc's message and status" {
	rt_fails 3 "No help topic for 'frobnicate'" frobnicate
	rt_fails 1 "flag provided but not defined: -bogus" --bogus list
	rt_fails 1 "flag provided but not defined: -bogus" run --bogus "$ID"
	rt_fails 1 "flag needs an argument" list --format
	rt_fails 1 '"state" requires exactly 1 argument(s)' state
	rt_fails 1 '"create" requires exactly 1 argument(s)' create "$ID" extra
	rt_fails 1 '"kill" requires a minimum of 1 argument(s)' kill
	rt_fails 1 '"kill" requires a maximum of 2 argument(s)' kill "$ID" KILL extra
	rt_fails 1 "invalid format option" list --format yaml
	rt_fails 1 "log-format" --log-format yaml list
	expect_nothing_left
}

@test "flags take one dash or two, = or a space, and may follow the id" {
	main 'echo hello'
	cd /
	rt run -no-subreaper --bundle="$WORK" "$ID"
	expect_lines hello
	rt run "$ID" -b "$WORK" -pid-file="$WORK/pid" --detach=false
	expect_lines hello
	[ -s "$WORK/pid" ]
	expect_nothing_left
}

@test "an id is letters, digits and _+-. and never names another directory" {
	local id
	for id in . .. "../$ID" "$ID/a" "$ID a" "$ID"$'\n' "${ID}é"; do
		rt_fails 1 "invalid container ID format" create "$id"
	done
	rt_fails 1 "container id cannot be empty" create ""
	rt_fails 1 "invalid container ID format" delete --force ..
	[ -e config.json ]
	main true
	rt run "A_+-.9$ID"
}

@test "every command says that an unknown container does not exist" {
	local command
	for command in start state kill delete pause resume ps events; do
		rt_fails 1 "container does not exist" "$command" "$ID"
	done
	rt_fails 1 "container does not exist" update --pids-limit 5 "$ID"
	rt_fails 255 "container does not exist" exec "$ID" true
	rt delete --force "$ID"
	expect "$output$stderr" ""
}

@test "an error is appended to the log as one JSON record, and goes to stderr too" {
	local odd=$'no"such\\pro\ngram' records
	config --arg odd "$odd" 'args([$odd])'
	rt_fails 1 "container does not exist" --log log --log-format json state "$ID"
	rt_fails 1 "executable file not found" --log log --log-format json create "$ID"
	mapfile -t records <log
	expect "${#records[@]}" 2
	expect_json "[${records[0]},${records[1]}]" \
		'all(.level == "error")' \
		'all(.time | test("^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?(Z|[+-]\\d\\d:\\d\\d)$"))' \
		'.[0].msg == "container does not exist"' \
		'.[1].msg | contains("executable file not found")'
}

@test "--debug writes to the log, and leaves the container's streams alone" {
	local log
	main 'echo out; echo err >&2'
	rt --debug --log log run "$ID"
	expect "$output/$stderr" out/err
	slurp log log
	expect_in "$log" 'time="' level=debug msg=
	rt --debug run "$ID"
	expect "$output" out
	expect_in "$stderr" level=debug
}

@test "spec writes a config once, and --rootless maps the caller" {
	local written
	rt spec --bundle shared
	slurp written shared/config.json
	expect_json "$written" '.ociVersion == "1.3.0"' '.root == {path: "rootfs", readonly: true}' \
		'.process | .terminal and .noNewPrivileges and .args == ["sh"]' \
		'.linux.resources.devices == [{allow: false, access: "rwm"}]' \
		'["pid", "network", "ipc", "uts", "mount"] - [.linux.namespaces[].type] == []'
	rt_fails 1 "config.json exists" spec --rootless --bundle shared
	expect_file shared/config.json "$written"

	rt spec --rootless --bundle rootfs
	slurp written rootfs/config.json
	expect_json "$written" '[.linux.namespaces[].type] | index("user") and index("network")' \
		'.linux.uidMappings == [{containerID: 0, hostID: 0, size: 1}]' '.linux.resources == null'
}

@test "features has what engines look for" {
	capture "$REDOUBT" features
	expect_json "$output" '.ociVersionMin == "1.0.0" and .ociVersionMax == "1.3.0"' \
		'.hooks | length == 6' '.linux.namespaces | length == 8' \
		'["rro", "rbind", "tmpcopyup", "nosymfollow"] - .mountOptions == []' \
		'.linux | .mountExtensions.idmap.enabled and .netDevices.enabled' \
		'.linux.cgroup | .v1 and .v2 and .systemd' \
		'.linux.seccomp | .enabled and (.actions | length == 9) and (.operators | length == 7)' \
		'.linux.capabilities | index("CAP_CHECKPOINT_RESTORE") != null' \
		'.linux.memoryPolicy.modes | index("MPOL_BIND") != null'
}
