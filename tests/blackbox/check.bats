#!/usr/bin/env bats
# `check`: which layers the host can give.

load helpers

@test "check tries every layer, finds the policy met, and leaves nothing" {
	local apparmor=false
	[ ! -e /sys/kernel/security/apparmor/.replace ] || apparmor=true
	next_policy untrusted
	rt check --format json
	expect_json "$output" '.version == 1 and .policy == "untrusted" and .met' \
		'[.layers[] | select(.available and .required).name]
			== ["container", "rootfs", "remap", "pids", "memory", "cpu", "seccomp", "network", "deadline"]' \
		".layers[] | select(.name == \"apparmor\") | .available == $apparmor and .required == false"
	[ -z "$(ls state)" ]
}

# Runs the runtime where no cgroup hierarchy is mounted.
without_cgroups() {
	RT=(unshare --mount sh -ec 'umount --recursive --lazy /sys/fs/cgroup; exec "$@"' - "${RT[@]}")
}

@test "check names a gap with its fix, and fails if the policy needs that layer" {
	next_policy hardened
	without_cgroups
	rt_fails 1 "" check
	expect_in "$output" "seccomp    ok" "pids       MISSING" "fix: enable the pids cgroup controller" \
		"cpu        off (not required)" "This host cannot meet the policy hardened."
}

@test "check tries the policy as a whole" {
	own_policy '{"seccomp": {"allow": ["ptrase"]}}'
	rt_fails 1 "" check --format json
	expect_json "$output" '.met == false' '.problem | contains("ptrase")'
}

@test "a policy that requires AppArmor is met only where it is on" {
	own_policy '{"apparmor": "required"}'
	if [ -e /sys/kernel/security/apparmor/.replace ]; then
		run_script 'cat /proc/self/attr/current'
		expect "$output" "redoubt-default (enforce)"
		rt check
	else
		rt_fails 1 "refuses to run without AppArmor" run "$ID"
		rt_fails 1 "" check
		expect_in "$output" "apparmor   MISSING"
	fi
}
