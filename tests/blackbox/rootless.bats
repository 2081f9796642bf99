#!/usr/bin/env bats
# An ordinary user, "nobody", runs a bundle.

load helpers
load lib/rootless

rootless_config() {
	config '.process += {terminal: false, args: ["/bin/sh", "-e", "/main.sh"]} | '"$1"
}

@test "rootless: a user with no cgroup runs, enters and deletes a container, as root only inside" {
	become_nobody
	rootless_config 'share'
	main 'id -u; xargs </proc/self/uid_map; touch /shared/file; exec probe idle'
	launch
	expect_file "$LOG" $'0\n0 65534 1\nready'
	expect "$(stat -c %u shared/file)" 65534
	exec_script 'cat /proc/1/comm; echo >/dev/null'
	expect_lines probe
	rt list
	expect_match "${lines[1]}" "^$ID +$PID +running .* nobody$"
	rt kill "$ID" KILL
	wait_until gone "$PID"
	rt delete "$ID"
}

@test "rootless: with no cgroup, delete --force ends a start whose hook hangs" {
	become_nobody
	rootless_config 'share | hook("startContainer"; "echo >/shared/hooked; exec sleep 1000")'
	rt create "$ID"
	spawn out "${RT[@]}" start "$ID"
	wait_until test -e shared/hooked
	timeout "$PATIENCE" "${RT[@]}" delete --force "$ID"
	wait_until gone "$SPAWNED"
}

@test "rootless: ranges from /etc/subuid are mapped through newuidmap, and others refused" {
	echo nobody:500000:1000 >subids
	host_mount --bind subids /etc/subuid
	host_mount --bind subids /etc/subgid
	become_nobody
	rootless_config 'share | user(7; 8) | .linux.uidMappings += id_map(1; 500000; 1000)
		| .linux.gidMappings += id_map(1; 500000; 1000)'
	run_script 'touch /shared/file'
	expect "$(stat -c %u:%g shared/file)" 500006:500007
	rootless_config '.linux.uidMappings += id_map(1; 600000; 1000)'
	rt_fails 1 map run "$ID"
}

@test "rootless: limits hold in a delegated cgroup" {
	while next_policy; do
		delegate_cgroup
		become_nobody in_delegated_cgroup
		rootless_config ".linux.cgroupsPath = \"/user-$ID/container\" | .linux.resources.pids.limit = 77"
		launch
		expect_cgroup pids.max=77
		rt update --pids-limit 55 "$ID"
		expect_cgroup pids.max=55
		rt pause "$ID"
		expect_state paused
		rt delete --force "$ID"
		[ ! -e "$CGROUP" ]
	done
}

@test "rootless: once delete returns, a keeper that is slow to exit has gone" {
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
	use_policy hardened
	delegate_cgroup
	become_nobody in_delegated_cgroup
	rootless_config ".linux.cgroupsPath = \"/user-$ID/container\""
	spawn out in_delegated_cgroup strace --follow-forks --output /dev/null --trace exit_group \
		--inject exit_group:delay_enter=500ms "${RT[@]:1}" run --detach "$ID"
	wait_until has_text out ready
	find_keeper
	rt delete --force "$ID"
	gone "$KEEPER"
}

@test "rootless: a limit without a cgroup to hold it is an error" {
	while next_policy; do
		become_nobody
		rootless_config '.linux.resources.pids.limit = 77'
		rt_fails 1 cgroup run "$ID"
		expect_nothing_left
	done
}

# bats test_tags=kernel
@test "rootless: the user's systemd gives a scope, which exec enters from outside it" {
	require systemd
	systemctl start user@65534.service
	defer systemctl stop user@65534.service
	become_nobody env XDG_RUNTIME_DIR=/run/user/65534
	rootless_config '.linux.resources.pids.limit = 77'
	RT+=(--systemd-cgroup)
	launch
	rt update --pids-limit 55 "$ID"
	expect_cgroup pids.max=55
	expect_in "$CGROUP" "/user@65534.service/user.slice/redoubt-$ID.scope"
	rt exec --detach --pid-file exec.pid "$ID" probe idle
	expect_in "$(<"$CGROUP/cgroup.procs")" "$(<exec.pid)"
}
