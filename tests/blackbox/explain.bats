#!/usr/bin/env bats
# `explain`: what the policy does to a bundle, and did to a container.

load helpers

@test "explain gives each change with its setting, and runs nothing" {
	next_policy hardened
	config --arg mark "$WORK/ran" 'caps("KILL NET_RAW") | hook("createRuntime"; "touch " + $mark)'
	cd /
	rt explain -b "$WORK"
	expect "${lines[0]}" "The policy hardened allows this config."
	expect_in "$output" "CAP_NET_RAW dropped" "pids.default" "256 MiB of scratch space" remap
	rt explain --bundle "$WORK" --format json
	expect_json "$output" '.version == 1 and .policy == "hardened" and .allowed' \
		'.layers | .rootfs == "read-only" and .remap and .seccomp.profile == "strict"' \
		'.changes | length > 5 and all(.refused == false and .setting != "" and .text != "")'
	[ ! -e "$WORK/ran" ]
	[ -z "$(ls "$WORK/state")" ]
}

@test "explain lists every refusal, not just the first, and exits with 1" {
	next_policy untrusted
	config 'caps("SYS_ADMIN") | without_namespace("network") | bind("/etc"; "/mnt"; "bind ro")'
	rt_fails 1 "" explain
	expect "${lines[0]}" "The policy untrusted refuses this config."
	rt_fails 1 "" explain --format json
	expect_json "$output" '.allowed == false' '[.changes[] | select(.refused).setting]
		== ["capabilities.allow", "namespaces.allow_host", "mounts.allow_read_only"]'
}

@test "explain finds nothing to say under compat" {
	rt explain
	expect "$output" "The policy compat changes nothing in this config."
	rt explain --format json
	expect_json "$output" '.allowed and .changes == [] and .layers.remap == false'
}

@test "explain tells of a live container from its record" {
	local host_id
	next_policy hardened
	launch
	rm config.json
	read -r _ host_id _ <"/proc/$PID/uid_map"
	use_policy compat
	rt explain "$ID"
	expect_in "$output" "The policy hardened" "uids from 0 are the host's from $host_id" pids.default
	rt explain --format json "$ID"
	expect_json "$output" ".id == \"$ID\" and .uid_mappings[0].hostID == $host_id" .layers.remap
}

@test "a config's text cannot steer the terminal through explain" {
	next_policy hardened
	config '.annotations["redoubt.\u001b[2J"] = "1" | caps("\u001b[2J")'
	rt_fails 1 "" explain
	expect_in "$output" 'redoubt.\x1b[2J' 'CAP_\x1b[2J'
	expect_not_in "$output" $'\e'
}

@test "explain refuses what it cannot read" {
	rt_fails 1 "does not exist" explain "$ID"
	rt_fails 1 "not both" explain -b . "$ID"
	rt_fails 1 "cannot be empty" explain ""
	rt_fails 1 "only --suggest takes several" explain a b
	rt_fails 1 "needs the id" explain --suggest
	rt_fails 1 "takes no id" explain --list "$ID"
	rt_fails 1 "invalid format" explain --format yaml
	echo '{' >config.json
	rt_fails 1 config.json explain
}

@test "explain gives the answer of run" {
	local filter reason
	while next_policy; do
		for filter in 'tmpfs("/proc/sys"; "")' 'bind("missing"; "/mnt"; "bind")' '.root.path = "missing"' \
			'namespace("ipc"; "/proc/self/ns/uts")' '.linux.cgroupsPath = "/"' \
			'del(.process)' '.hostname = "x" * 65' 'userns | user(70000; 0)' '.process.selinuxLabel = "no such label"'; do
			config "$filter"
			rt_fails 1 "" explain --format json
			expect_json "$output" '.allowed == false'
			reason=$(jq -r '.error // first(.changes[] | select(.refused).text)' <<<"$output")
			rt_fails 1 "$reason" run "$ID"
		done
	done
	config 'tmpfs("/proc/sys"; "")'
	rt_fails 1 "" explain
	expect_match "${lines[0]}" '^This config cannot run under the policy hardened: mounts.* inside /proc$'
}

# bats test_tags=kernel
@test "explain changes nothing on the host, and a refused create nothing but the history" {
	local watched=(strace --follow-forks --output calls --successful-only --trace '%file,%process')
	next_policy hardened
	# No other test has this filter, so it is not in the cache.
	config 'seccomp([{names: ["acct"], action: "SCMP_ACT_ERRNO", errnoRet: 77}])'
	capture "${watched[@]}" "${RT[@]}" explain
	expect_in "$output" "allows this config"
	expect "$(grep -E 'O_CREAT|mkdir|rename|link(at)?\(|execve.*apparmor_parser' calls | grep -v readlink)" ''
	config 'bind("missing"; "/mnt"; "bind")'
	capture "${watched[@]}" "${RT[@]}" create "$ID"
	expect_in "$stderr" "no such file"
	expect "$(grep -E 'O_CREAT|mkdir|rename' calls |
		grep -vE '"(/run/redoubt.d(/history.v1)?|turns|troubled\.[0-9]+)"')" ''
}
