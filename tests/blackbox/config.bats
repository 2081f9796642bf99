#!/usr/bin/env bats
# Malformed configs are refused as "FILE: JSON.path[3]: cause", before any side effect.

load helpers

# refuses_text JSON TEXT: for what jq would not write.
refuses_text() {
	printf '%s' "$1" >config.json
	rt_fails 1 "$2" create "$ID"
}

@test "a value of the wrong type is refused with its file and path" {
	while next_policy; do
		expect_refusals <<-'EOF'
			.process.user.uid = "1000" => config.json: process.user.uid:
			.process.args = "sh" => config.json: process.args:
			.process.args[1] = 5 => config.json: process.args[1]:
			.process.noNewPrivileges = "true" => config.json: process.noNewPrivileges:
			.root.readonly = 1 => config.json: root.readonly:
			.mounts[2].options[3] = ["ro"] => config.json: mounts[2].options[3]:
			.linux.namespaces = {} => config.json: linux.namespaces:
			.linux.resources = [] => config.json: linux.resources:
			.annotations = {key: 1} => config.json: annotations
		EOF
	done
}

@test "a number out of range is refused, and never wrapped, cut or rounded" {
	expect_refusals <<-'EOF'
		.process.user.uid = -1 => config.json: process.user.uid:
		.process.user.uid = 4294967296 => config.json: process.user.uid:
		.process.user.uid = 4294967295 => config.json: process.user.uid:
		.process.user.gid = 1.5 => config.json: process.user.gid:
		.process.user.additionalGids = [1, 4294967296] => config.json: process.user.additionalGids[1]:
		.process.rlimits[0].hard = "raw:18446744073709551616" => config.json: process.rlimits[0].hard:
		.process.oomScoreAdj = 1001 => config.json: process.oomScoreAdj:
		.linux.resources.memory.limit = "raw:9223372036854775808" => config.json: linux.resources.memory.limit:
		.linux.resources.pids.limit = "raw:1e400" => config.json: linux.resources.pids.limit:
		.linux.resources.blockIO.weight = 65536 => config.json: linux.resources.blockIO.weight:
		.process.ioPriority = {class: "IOPRIO_CLASS_BE", priority: 8} => config.json: process.ioPriority.priority:
		.hooks.prestart = [{path: "/bin/true", timeout: 0}] => config.json: hooks.prestart[0].timeout:
	EOF
}

@test "a name that the specification does not have is refused with its path" {
	expect_refusals <<-'EOF'
		.linux.namespaces[1].type = "net" => config.json: linux.namespaces[1].type:
		.process.rlimits[0].type = "RLIMIT_NOPE" => config.json: process.rlimits[0].type:
		.process.scheduler = {policy: "SCHED_NOPE"} => config.json: process.scheduler.policy:
		.linux.rootfsPropagation = "public" => config.json: linux.rootfsPropagation:
		.linux.personality = {domain: "BSD"} => config.json: linux.personality.domain:
		.linux.devices = [{path: "/dev/x", type: "x"}] => config.json: linux.devices[0].type:
		.linux.seccomp = {defaultAction: "SCMP_ACT_NOPE"} => config.json: linux.seccomp.defaultAction:
		seccomp([{names: ["read"], action: "SCMP_ACT_LOG", args: [{index: 0, value: 0, op: "=="}]}]) => config.json: linux.seccomp.syscalls[0].args[0].op:
		seccomp([]) | .linux.seccomp.flags = ["NOPE"] => config.json: linux.seccomp.flags[0]:
		.linux.memoryPolicy = {mode: "INTERLEAVE", nodes: "0"} => invalid memory policy mode
	EOF
}

@test "a config that lacks something or contradicts itself is refused" {
	expect_refusals <<-'EOF'
		del(.root) => root
		.root.path = "no-such-rootfs" => no-such-rootfs
		.process.args = [] => args
		.process.cwd = "relative" => absolute
		del(.mounts[1].destination) => mounts[1]
		.linux.namespaces += [{type: "pid"}] => linux.namespaces
		.process.rlimits += .process.rlimits => process.rlimits
		.process.rlimits[0].soft = 2000 => rlimit
		.hooks.prestart = [{path: "true"}] => hooks.prestart[0].path
		userns | user(70000; 0) => 70000
		.ociVersion = "2.0.0" => ociVersion
	EOF
}

@test "a NUL in a string is refused, and never cuts it short" {
	expect_refusals <<-'EOF'
		.process.args[0] = "/bin/sh\u0000x" => config.json: process.args[0]:
		.root.path = "rootfs\u0000x" => config.json: root.path:
		.mounts[1].destination = "/dev\u0000x" => config.json: mounts[1].destination:
		.process.user["uid\u0000x"] = 5 => config.json: process.user
	EOF
}

@test "a duplicate key is refused, whichever value would have won" {
	refuses_text "${BASE_CONFIG/\"uid\":0/\"uid\":1000,\"uid\":0}" "config.json: process.user.uid: "
	expect_in "${stderr,,}" duplicate
	refuses_text "{\"linux\":{},${BASE_CONFIG#\{}" "config.json: linux: "
	refuses_text "{\"annotations\":{\"a\":\"1\",\"\\u0061\":\"2\"},${BASE_CONFIG#\{}" "config.json: annotations"
	expect_nothing_left
}

@test "a file that is not one JSON object is refused by name" {
	local text deep
	printf -v deep '%*s' 20000 ''
	for text in "" "[]" null "${BASE_CONFIG:0:200}" "$BASE_CONFIG{}" "${BASE_CONFIG%\}},}" \
		"/* comment */$BASE_CONFIG" "${BASE_CONFIG/xterm/$'\xff'}" "{\"deep\":${deep// /[}"; do
		refuses_text "$text" config.json
	done
	rm config.json
	rt_fails 1 config.json create "$ID"
	mkdir config.json
	rt_fails 1 config.json create "$ID"
	rt_fails 1 no-such-bundle create --bundle no-such-bundle "$ID"
	expect_nothing_left
}

@test "unknown fields, nulls, CRLF and a byte order mark are fine" {
	while next_policy; do
		config '.future = {a: [1, {b: null}], c: 1e300} | .process.future = "x" | .hooks = null
			| .process.user.umask = null | .linux.seccomp = null | .mounts[0].options = null
			| .hostname = "caf\u00e9" | .ociVersion = "1.0.2-dev"'
		printf '\xef\xbb\xbf%s\r\n' "${JSON//,\"/,$'\r\n'\"}" >config.json
		run_script hostname
		expect_lines café
	done
}

@test "a refused config has run no hook and made no mount point" {
	while next_policy; do
		config --arg out "$WORK/shared" 'hook("prestart"; ": >\($out)/ran")
			| hook("poststop"; ": >\($out)/ran") | tmpfs("/made"; "") | .linux.namespaces += [{type: "nope"}]'
		rt_fails 1 namespace create --pid-file pid "$ID"
		expect "$(echo shared/* rootfs/mad[e] pi[d])" "shared/* rootfs/mad[e] pi[d]"
	done
}
