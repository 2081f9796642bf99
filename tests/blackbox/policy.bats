#!/usr/bin/env bats
# Choosing a policy, what each one narrows and refuses, and how one thing is loosened.

load helpers

MIB=1048576

@test "the default config runs under every policy, with scratch space under all but compat" {
	while next_policy compat hardened ephemeral untrusted; do
		mkdir -p rootfs/tmp
		chmod 1777 rootfs/tmp
		run_script 'id -u; touch /tmp/new && echo scratch; touch /new || echo read-only
			grep -E "^(CapBnd|Seccomp):" /proc/self/status'
		case $POLICY in
		compat) expect_lines 0 read-only $'CapBnd:\t0000000020000420' $'Seccomp:\t0' ;;
		untrusted) expect_lines 65534 scratch read-only $'CapBnd:\t0000000000000000' $'Seccomp:\t2' ;;
		*) expect_lines 0 scratch read-only $'CapBnd:\t0000000020000420' $'Seccomp:\t2' ;;
		esac
		[ ! -e rootfs/tmp/new ]
	done
}

@test "a writable root lasts under persistent, is read-only under hardened, and forgets under ephemeral" {
	while next_policy compat persistent hardened ephemeral; do
		config '.root.readonly = false'
		run_script 'touch /etc/new && echo written || echo refused'
		[ ! -e rootfs/etc/new ] || output+=" and kept"
		case $POLICY in
		compat | persistent) expect "$output" "written and kept" ;;
		hardened) expect "$output" refused ;;
		ephemeral) expect "$output" written ;;
		esac
	done
}

@test "the flag beats the program's name, which beats the settings, which beat the default" {
	local plain=("$REDOUBT" --root "$WORK/state")
	ln -s "$REDOUBT" redoubt-untrusted
	ln -s "$REDOUBT" redoubt-mine
	capture "${plain[@]}" explain
	expect_in "${lines[0]}" "policy hardened "
	mkdir -p /etc/redoubt/policies
	defer rm -r /etc/redoubt/policies /etc/redoubt/config.json
	echo '{"extends": "untrusted", "pids": {"max": 7}}' >/etc/redoubt/policies/mine.json
	echo '{"policy": "ephemeral"}' >/etc/redoubt/config.json
	capture "${plain[@]}" explain
	expect_in "${lines[0]}" "policy ephemeral "
	capture ./redoubt-untrusted --root "$WORK/state" explain
	expect_in "${lines[0]}" "policy untrusted "
	capture ./redoubt-untrusted --root "$WORK/state" --policy compat explain
	expect_in "${lines[0]}" "policy compat "
	capture ./redoubt-mine --root "$WORK/state" explain
	expect_in "$output" "policy mine " "at most 7 processes"
}

@test "a mistake in a policy or the settings runs nothing" {
	own_policy '{"pids": {"maxx": 5}}'
	rt_fails 1 "$WORK/policy.json: pids.maxx: unknown key; the nearest is \"max\"" run "$ID"
	own_policy '{"seccomp": {"allow": ["ptrase"]}}'
	rt_fails 1 'the nearest is "ptrace"' run "$ID"
	use_policy hardend
	rt_fails 1 'the nearest is "hardened"' run "$ID"
	mkdir -p /etc/redoubt
	defer rm /etc/redoubt/config.json
	echo '{"polcy": "untrusted"}' >/etc/redoubt/config.json
	capture "$REDOUBT" --root "$WORK/state" run "$ID"
	expect "$status" 1
	expect_in "$stderr" '/etc/redoubt/config.json: polcy: unknown key'
}

@test "a refusal comes before any side effect, and names its setting" {
	next_policy untrusted
	ln -s /etc harmless
	expect_refusals <<-'TABLE'
		caps("KILL SYS_ADMIN") => policy "untrusted" refuses the capability CAP_SYS_ADMIN; list it under capabilities.allow
		.linux.devices = [{path: "/dev/extra", type: "c", major: 1, minor: 5}] => list "c 1:5" under devices.allow
		without_namespace("pid") => list "pid" under namespaces.allow_host
		namespace("network"; "/proc/1/ns/net") => list "network" under namespaces.allow_host
		userns | .linux.uidMappings[0].hostID = 0 => maps the host's root
		limits({memory: {limit: 1073741824}}) => raise memory.max
		limits({cpu: {quota: 100000}}) => raise cpu.max
		bind("shared"; "/mnt"; "rbind rshared") => mounts.allow_shared
		bind("harmless"; "/mnt"; "rbind ro") => which is the host's /etc
		bind("."; "/mnt"; "rbind") => which contains redoubt's state
		mount("overlay"; "overlay"; "/mnt"; "lowerdir=/etc:/usr") => mounts.allow_types
		.annotations["redoubt.deadline"] = "none" => open_to_annotations
	TABLE
}

@test "another name for a guarded place is refused, and so is a mount of it below the source" {
	next_policy hardened
	mkdir -p alias above/below own
	host_mount --bind /etc "$WORK/alias"
	host_mount --bind /usr/share "$WORK/above/below"
	cp "$REDOUBT" own/redoubt
	REDOUBT=$WORK/own/redoubt use_policy hardened
	expect_refusals <<-'TABLE'
		bind("alias"; "/mnt"; "bind ro") => which is the host's /etc
		bind("alias/passwd"; "/mnt/passwd"; "bind") => is writable and reaches the host's /etc
		bind("above"; "/mnt"; "rbind") => /above/below" that is writable and reaches the host's /usr
		bind("own"; "/mnt"; "bind") => reaches redoubt's binary
	TABLE
}

@test "a joined user namespace is judged by its real maps" {
	local holder=$ID-holder
	mkdir -p rootfs/{run,var/{cache,log,tmp}}
	config 'userns | .linux.gidMappings[0].hostID = 0'
	launch "$holder"
	config --arg path "/proc/$PID/ns/user" 'namespace("user"; $path)'
	use_policy hardened
	rt_fails 1 "refuses a user namespace that maps the host's root" create "$ID"

	config userns
	launch "$holder-2"
	config --arg path "/proc/$PID/ns/user" 'namespace("user"; $path)'
	run_script 'cat /proc/self/uid_map /proc/sys/user/max_user_namespaces'
	expect_match "${lines[0]}" '^ +0 +100000 +65536$'
	expect "${lines[1]}" 0
}

@test "what engines send unasked is narrowed without a word" {
	while next_policy; do
		mkdir -p shared/below
		host_mount -t tmpfs -o noexec tmpfs "$WORK/shared/below"
		config 'caps("KILL MKNOD NET_RAW SETFCAP") | without_namespace("cgroup")
			| bind("shared"; "/shared"; "rbind ro suid dev") | .process.noNewPrivileges = false
			| .linux.maskedPaths = [] | .linux.readonlyPaths = [] | limits({pids: {limit: -1}})'
		launch
		expect "$stderr" ""
		exec_script 'grep -E "^(CapEff|NoNewPrivs)" /proc/1/status
			grep -c " /proc/sys " /proc/mounts || true; grep " /shared/below " /proc/mounts'
		if [ "$POLICY" = compat ]; then
			expect_in "$output" $'0000000088002020\nNoNewPrivs:\t0\n0\n' " rw,noexec"
			[ "/proc/$PID/ns/cgroup" -ef /proc/self/ns/cgroup ]
		else
			expect_in "$output" $'0000000000000020\nNoNewPrivs:\t1\n1\n' " ro,nosuid,nodev,noexec"
			[ ! "/proc/$PID/ns/cgroup" -ef /proc/self/ns/cgroup ]
			expect_limits pids.max=32768
		fi
	done
}

@test "low ports and ping sockets work without privilege" {
	while next_policy; do
		config 'user(1000; 1000) | caps("")'
		run_script 'cat /proc/sys/net/ipv4/ip_unprivileged_port_start; probe call socket,2,2,1'
		if [ "$POLICY" = compat ]; then expect_lines 1024 EACCES; else expect_lines 0 ok; fi
	done
}

@test "a policy of one's own loosens one thing and keeps the rest" {
	mkdir -p rootfs/data
	own_policy '{"capabilities": {"allow": ["SYS_NICE"]}, "devices": {"allow": ["c 1:5"]},
		"namespaces": {"allow_host": ["ipc"]}, "mounts": {"allow_read_only": ["/etc"]},
		"scratch": {"extra_paths": ["/data"]}}'
	config 'caps("SYS_NICE") | without_namespace("ipc") | bind("/etc"; "/mnt"; "bind ro")
		| .linux.devices = [{path: "/dev/extra", type: "c", major: 1, minor: 5}]'
	launch
	[ "/proc/$PID/ns/ipc" -ef /proc/self/ns/ipc ]
	[ ! "/proc/$PID/ns/user" -ef /proc/self/ns/user ]
	exec_script 'touch /data/new; test -e /mnt/passwd; head -c 1 /dev/extra | wc -c
		grep -E "^(CapEff|Seccomp):" /proc/self/status'
	expect_lines 1 $'CapEff:\t0000000000800000' $'Seccomp:\t2'
	config 'bind("/etc"; "/mnt"; "bind")'
	rt_fails 1 mounts.allow_writable create "$ID-2"
}

@test "annotations tighten, and loosen only what the policy opens to them" {
	own_policy '{"extends": "untrusted", "deadline": "none", "open_to_annotations": ["pids.max"]}'
	config '.annotations = {"redoubt.memory.max": "32m", "redoubt.pids.max": "100"}'
	launch
	expect_limits memory=$((32 * MIB)) pids.max=100
	rt_fails 1 "ceiling of 32 MiB" update --memory 64m "$ID"
	config '.annotations = {"redoubt.memory.max": "1g"}'
	rt_fails 1 'list "memory.max" under open_to_annotations' create "$ID-2"
}

@test "exec and update obey the policy of create, whatever they are given" {
	own_policy '{"extends": "untrusted", "deadline": "none"}'
	launch
	rm policy.json
	use_policy compat
	echo '{"user": {"uid": 0, "gid": 0, "additionalGids": [0]}, "cwd": "/",
		"capabilities": {"bounding": ["CAP_SETUID"], "ambient": ["CAP_SETUID"]},
		"args": ["/bin/grep", "-E", "^(Uid|CapBnd|NoNewPrivs|Seccomp):", "/proc/self/status"]}' >process.json
	rt exec --process process.json "$ID"
	expect_lines $'Uid:\t65534\t65534\t65534\t65534' $'CapBnd:\t0000000000000000' \
		$'NoNewPrivs:\t1' $'Seccomp:\t2'
	rt_fails 255 capabilities.allow exec --cap CAP_SYS_ADMIN "$ID" true

	rt_fails 1 memory.max update --memory 1g "$ID"
	rt_fails 1 cpu.max update --cpu-period 10000 "$ID"
	rt update --pids-limit -1 --memory 64m --memory-swap 1g "$ID"
	expect_limits pids.max=64 memory=$((64 * MIB)) swap=$((64 * MIB)) cpu=50000/100000

	rt update --cpu-quota 20000 "$ID"
	rt update --cpu-period 200000 "$ID"
	expect_limits cpu=20000/200000
	rt update --cpu-quota 90000 "$ID"
	expect_limits cpu=90000/200000
	rt_fails 1 cpu.max update --cpu-period 100000 "$ID"
	rt update --cpu-quota -1 "$ID"
	expect_limits cpu=100000/200000
}
