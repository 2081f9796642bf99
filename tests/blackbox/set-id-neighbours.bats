#!/usr/bin/env bats
# Containers in one pid namespace reach each other's mounts through /proc/PID/root.

load helpers

# The first container is running. The second joins its pid namespace.
join_with() {
	config --arg path "/proc/$PID/ns/pid" 'namespace("pid"; $path) | '"$1"
}

@test "no set-id file is left in a host's directory through a neighbour's bind" {
	next_policy hardened
	config share
	launch
	join_with 'args(["sh", "-ec", "cd /proc/1/root/shared; : >f; chmod 4755 f || echo refused
		: >/tmp/own; chmod 4755 /tmp/own; stat -c %a /tmp/own"])'
	rt run "$ID-second"
	expect "$(find shared -type f -perm /6000)" ""
	expect_lines refused 4755
}

# bats test_tags=kernel
@test "nor through the bind of a neighbour that came later" {
	next_policy hardened
	launch
	join_with 'share | args(["sh", "-c", "echo $$ >/shared/pid; exec probe idle"])'
	launch "$ID-second"
	exec_script "pid=$(<shared/pid)"'; kill -0 $pid
		cd /proc/$pid/root/shared && : >f && chmod 4755 f || echo refused'
	expect "$(find shared -type f -perm /6000)" ""
	expect_lines refused
}
