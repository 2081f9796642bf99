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

# Runs the runtime in a mount namespace of its own, after this script.
on_host_after() {
	RT=(unshare --mount sh -ec "$1; exec \"\$@\"" - "${RT[@]}")
}

@test "check names a gap with its fix, and fails only if the policy needs that layer" {
	local too_few_ids='mount --bind ids /etc/subuid; mount --bind ids /etc/subgid'
	while next_policy; do
		echo redoubt:100000:1 >ids
		on_host_after "$too_few_ids"
		if [ "$POLICY" = compat ]; then
			rt check
			expect_in "$output" "remap      off (not required)" "This host meets the policy compat."
		else
			rt_fails 1 "" check
			expect_in "$output" "remap      MISSING" "This host cannot meet the policy hardened."
		fi
		expect_in "$output" "seccomp    ok" "fix: raise the sysctl user.max_user_namespaces"
	done
}

@test "check blames no other layer where no container can run" {
	on_host_after 'umount --recursive --lazy /sys/fs/cgroup'
	rt_fails 1 "" check --format json
	expect_json "$output" '[.layers[].name] == ["container"]' '.layers[0].problem | contains("cgroup")'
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

# Both the kernel's version and what it lacks are injected.
@test "check says which layer an old kernel lacks, and why" {
	local old=(setarch --uname-2.6) runtime=("${RT[@]}")
	local without=(strace --follow-forks --output /dev/null --seccomp-bpf --trace mount_setattr)
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
	RT=("${old[@]}" "${without[@]}" --inject mount_setattr:error=ENOSYS "${runtime[@]}")
	rt_fails 1 "" check
	expect_in "$output" "container  MISSING" "is too old for mount_setattr()" "fix: use Linux 5.12 or later"
	RT=("${without[@]}" --inject mount_setattr:error=ENOSYS "${runtime[@]}")
	rt_fails 1 "" check
	expect_not_in "$output" "Linux"
	RT=("${old[@]}" "${runtime[@]}")
	rt check
	expect_not_in "$output" "Linux"
	echo redoubt:100000:1 >ids
	on_host_after 'mount --bind ids /etc/subuid; mount --bind ids /etc/subgid'
	rt check
	expect_in "$output" "remap      off" "too old for overlays on idmapped layers" "use Linux 5.19"
}

@test "check protects the binary from its trials, as every caller does" {
	capture strace --output calls --trace execveat "${RT[@]}" check
	expect_in "$output" "This host meets"
	expect "$(grep -c 'execveat.* = 0$' calls)" 1
}

@test "check says whether the host has the FUSE that an engine's view needs" {
	use_policy hardened
	rt check --format json
	expect_json "$output" '.layers[-1] | .name == "view" and .available'
	on_host_after 'mount --bind -o nodev /dev/fuse /dev/fuse'
	rt check --format json
	expect_json "$output" .met '.layers[-1] | (.available | not) and (.fix | contains("fuse module"))'
}
