#!/usr/bin/env bats
# AppArmor. These load and remove profiles, so all but the first need the virtual machine.

load helpers

POLICY_FILES=/sys/kernel/security/apparmor

unload() {
	! grep -q "^$1 " $POLICY_FILES/profiles || echo -n "$1" >$POLICY_FILES/.remove
}

@test "without AppArmor a profile gets a warning, and unconfined none" {
	[ ! -d $POLICY_FILES ] || skip "needs a host without AppArmor"
	config '.process.apparmorProfile = "docker-default"'
	run_script true
	expect_in "$stderr" warning docker-default "AppArmor is not enabled"
	config '.process.apparmorProfile = "unconfined"'
	run_script true
	expect "$stderr" ""
}

# bats test_tags=kernel
@test "hardened loads redoubt-default on need, and enforces it on init and exec" {
	require vm
	unload redoubt-default
	next_policy hardened
	launch
	expect_file "/proc/$PID/attr/apparmor/current" "redoubt-default (enforce)"
	exec_script 'cat /proc/self/attr/current; grep NoNewPrivs /proc/self/status
		kill -0 1; readlink /proc/1/exe'
	expect_lines "redoubt-default (enforce)" $'NoNewPrivs:\t1' /bin/probe
	rt kill "$ID" KILL
	wait_until gone "$PID"
}

# bats test_tags=kernel
@test "the profile alone refuses mounts, host controls, packet sockets and outsiders" {
	require vm
	local profile verdict
	spawn outsider sleep 300
	main 'try() { if "$@" >/dev/null 2>&1; then echo allowed; else echo refused; fi; }
		try mount -t tmpfs none /mnt
		try sh -c "echo 1 >/proc/sys/net/ipv4/ip_forward"
		try head -c1 /proc/kallsyms
		try ls /sys/firmware/*/
		try test "$(probe call socket,17,2)" = ok # socket(AF_PACKET, SOCK_DGRAM)
		try kill -0 '"$SPAWNED"
	for profile in unconfined:allowed redoubt-default:refused; do
		verdict=${profile#*:}
		config --arg profile "${profile%:*}" 'caps("SYS_ADMIN NET_ADMIN NET_RAW KILL")
			| without_namespace("pid") | .linux.maskedPaths = [] | .linux.readonlyPaths = []
			| .process.apparmorProfile = $profile'
		rt run "$ID"
		expect_lines "$verdict"{,,,,,}
	done
}

# bats test_tags=kernel
@test "members of a pod signal and inspect each other" {
	require vm
	next_policy hardened
	launch
	config --arg path "/proc/$PID/ns/pid" 'namespace("pid"; $path)'
	main 'kill -USR1 1; cat /proc/self/attr/current; readlink /proc/1/exe'
	rt run "$ID-member"
	expect_lines "redoubt-default (enforce)" /bin/probe
	wait_until has_text "$LOG" "got USR1"
}

# bats test_tags=kernel
@test "a custom profile is kept, and one that is not loaded is an error" {
	require vm
	apparmor_parser --replace --skip-cache <<<'profile custom { file, signal, deny /etc/group r, }'
	while next_policy; do
		config '.process.apparmorProfile = "custom"'
		run_script 'cat /proc/self/attr/current; cat /etc/group || echo refused'
		expect_lines "custom (enforce)" refused
		config '.process.apparmorProfile = "absent"'
		rt_fails 1 'AppArmor profile "absent"' run "$ID"
	done
	unload custom
}

# Linux 6.7 has Ubuntu's switch. Before it, the config names the stack that the switch would make.
# bats test_tags=kernel
@test "processes signal each other where the kernel stacks the profile with unconfined" {
	require vm
	local switch=/proc/sys/kernel/apparmor_restrict_unprivileged_unconfined
	next_policy hardened
	run_script true
	if [ -e $switch ]; then
		echo 1 >$switch
		defer eval "echo 0 >$switch"
		config userns
	else
		config 'userns | .process.apparmorProfile = "redoubt-default//&unconfined"'
	fi
	main 'exec probe idle'
	launch
	exec_script 'cat /proc/1/attr/current; kill -USR1 1; readlink /proc/1/exe'
	expect_lines "redoubt-default//&unconfined (enforce)" /bin/probe
	wait_until has_text "$LOG" "got USR1"
}

# The guest's parser is older than the rule "userns", so that and the ABI's line are left out.
# bats test_tags=kernel
@test "under the profile for rootless use, root still signals an engine's container" {
	require vm
	cp "$REDOUBT" redoubt
	RT[0]=$WORK/redoubt
	sed -e '/^abi\|^  userns,$/d' -e "s|/usr/{,local/}bin|$WORK|" \
		"$BATS_TEST_DIRNAME/../../deploy/apparmor/redoubt" >profiles
	echo 'profile engine { file, signal (receive) peer=unconfined, }' >>profiles
	apparmor_parser --replace --skip-cache profiles
	defer unload redoubt
	defer unload engine
	config '.process.apparmorProfile = "engine"'
	launch
	rt kill "$ID" USR1
	wait_until has_text "$LOG" "got USR1"
}

# bats test_tags=kernel
@test "explain loads no profile, and knows of one that is missing" {
	require vm
	unload redoubt-default
	next_policy hardened
	rt explain
	expect_not_in "$(<$POLICY_FILES/profiles)" redoubt-default
	config '.process.apparmorProfile = "absent"'
	capture "${RT[@]}" explain
	expect_in "$output$stderr" 'AppArmor profile "absent": it is not loaded'
}
