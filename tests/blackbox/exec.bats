#!/usr/bin/env bats
# `exec`: its flags, what it inherits, and where the process lands.

load helpers

@test "exec passes on stdio and the status, and exits 255 for its own failures" {
	while next_policy; do
		launch
		capture "${RT[@]}" exec "$ID" sh -c 'cat; echo "$0" >&2; exit 37' --detach <<<"in"
		expect "$status/$output/$stderr" 37/in/--detach
		capture "${RT[@]}" exec "$ID" sh -c 'kill -KILL $$'
		expect "$status" 137
		rt_fails 255 "executable file not found" exec "$ID" nope
		rt_fails 255 "permission denied" exec "$ID" /etc/passwd
		rt_fails 255 "no such file or directory" exec --cwd /nope "$ID" true
		rt_fails 255 "no such file or directory" exec --pid-file nope/pid "$ID" true
		rt_fails 255 "uid" exec --user nobody "$ID" true
		rt_fails 255 "exec args cannot be empty" exec "$ID"
		expect_state running
	done
}

@test "exec joins every namespace, the cgroup and the root of the container" {
	local other link cgroups
	while next_policy; do
		config 'namespace("cgroup") | namespace("time")'
		launch
		rt exec --detach --pid-file pid "$ID" probe idle
		wait_until has_text "$CAPTURED.out" ready
		slurp other pid
		[ "$other" != "$PID" ]
		expect_file "/proc/$other/comm" probe
		for link in ns/{cgroup,ipc,mnt,net,pid,time,user,uts} root; do
			[ "/proc/$other/$link" -ef "/proc/$PID/$link" ] || fail "$link differs"
		done
		slurp cgroups "/proc/$PID/cgroup"
		expect_file "/proc/$other/cgroup" "$cgroups"
		rt delete --force "$ID"
		gone "$other"
	done
}

@test "exec inherits the config's process, and its flags override it" {
	local show='echo "$(id -u) $(id -G) $PWD $A $B $(umask) $(ulimit -n)"'
	while next_policy; do
		config '.process += {cwd: "/etc", user: {uid: 10, gid: 20, additionalGids: [30], umask: 63}}
			| .process.env += ["A=1", "B=2"] | .process.rlimits[0] += {soft: 99}'
		launch
		exec_script "$show"
		expect_lines "10 20 30 /etc 1 2 0077 99"
		exec_script "$show" --user 11 --cwd /tmp --env B=3
		expect_lines "11 20 30 /tmp 1 3 0077 99"
		exec_script "$show" -u 11:21 -g 31 -g 32 -e A=4 -e B=5
		expect_lines "11 21 30 31 32 /etc 4 5 0077 99"
	done
}

@test "exec --process replaces the config's process, and may be a pipe" {
	while next_policy; do
		config '.process.env += ["FROM=config"]'
		launch
		rt exec --process <(echo '{"cwd": "/tmp", "user": {"uid": 7, "gid": 8},
			"env": ["PATH=/bin", "A=1"], "rlimits": [{"type": "RLIMIT_NOFILE", "soft": 50, "hard": 60}],
			"args": ["sh", "-c", "echo $(id -u):$(id -g) $PWD $A ${FROM-none} $(ulimit -Hn)"]}') "$ID"
		expect_lines "7:8 /tmp 1 none 60"
		echo '{"cwd": "/", "args": ["/bin/id", "-u"]}' >process.json
		rt exec -p process.json "$ID"
		expect_lines 0
		echo '{"cwd": "/", "args": ["/bin/id"], "user": {"uid": "7"}}' >process.json
		rt_fails 255 "user.uid" exec -p process.json "$ID"
	done
}

@test "exec --cap adds to three sets and never to the inheritable one" {
	while next_policy; do
		config 'caps("KILL")'
		launch
		rt exec --cap CAP_CHOWN "$ID" awk '/^Cap/ { printf "%s ", substr($2, 13) }' /proc/self/status
		expect_lines "0000 0021 0021 0021 0000 "
	done
}

@test "exec --no-new-privs sets the flag where the config did not" {
	config '.process.noNewPrivileges = false'
	launch
	rt exec "$ID" grep NoNewPrivs /proc/self/status
	expect_lines $'NoNewPrivs:\t0'
	rt exec --no-new-privs "$ID" grep NoNewPrivs /proc/self/status
	expect_lines $'NoNewPrivs:\t1'
}

@test "exec is refused until a deadline runs" {
	use_policy untrusted
	rt create "$ID"
	rt_fails 255 deadline exec "$ID" true
}

@test "exec works in a created container, and forwards signals" {
	local status
	while next_policy; do
		rt create "$ID"
		spawn out "${RT[@]}" exec "$ID" probe idle
		wait_until has_text out ready
		expect_state created
		kill -TERM "$SPAWNED"
		wait "$SPAWNED" || status=$?
		expect "$status" 42
	done
}

@test "exec refuses a paused container, or with --ignore-paused waits for it" {
	while next_policy; do
		launch
		rt pause "$ID"
		rt_fails 255 "cannot exec in a paused container" exec "$ID" true
		spawn out "${RT[@]}" exec --ignore-paused "$ID" echo ran
		expect_state paused
		expect_file out ""
		rt resume "$ID"
		wait "$SPAWNED"
		expect_file out ran
	done
}

@test "exec --cgroup joins a cgroup below the container's, and no other" {
	local option=sub other own
	have v2 || option=pids:sub
	while next_policy; do
		launch
		cgroup_of pids
		own=$CGROUP
		mkdir "$own/sub"
		rt exec --detach --pid-file pid --cgroup "$option" "$ID" probe idle
		slurp other pid
		cgroup_of pids "$other"
		expect "$CGROUP" "$own/sub"
		rt_fails 255 "bad sub cgroup path" exec --cgroup .. "$ID" true
		rt_fails 255 "bad sub cgroup path" exec --cgroup sub/../../other "$ID" true
		rt_fails 255 "o such file or directory" exec --cgroup nope "$ID" true
	done
}

# bats test_tags=kernel
@test "exec follows init when the container's own cgroup can hold no process" {
	require v2
	launch
	cgroup_of pids
	mkdir "$CGROUP/init"
	echo "$PID" >"$CGROUP/init/cgroup.procs"
	echo +memory >"$CGROUP/cgroup.subtree_control"
	rt exec "$ID" cat /proc/self/cgroup
	expect_lines 0::/init
	rt_fails 255 "evice or resource busy" exec --cgroup / "$ID" true
}
