#!/usr/bin/env bats
# Both walls: the workload is on gVisor's kernel, and gVisor is in a hardened container.

load helpers

@test "every process of gVisor's has a leased uid, our filter and no privilege of the host's" {
	local pid base name kinds='' text
	launch
	rt exec --detach "$ID" sleep 654
	read -r _ base _ <"/proc/$PID/uid_map"
	((base >= 65536))
	host_processes
	for pid in "${PIDS[@]}"; do
		slurp text "/proc/$pid/status"
		expect_in "$text" $'Uid:\t'"$base"$'\t'"$base"$'\t'"$base"$'\t'"$base" \
			$'Gid:\t'"$base" $'NoNewPrivs:\t1' $'Seccomp:\t2'
		[ ! "/proc/$pid/ns/user" -ef /proc/self/ns/user ]
		[ ! "/proc/$pid/ns/pid" -ef /proc/self/ns/pid ]
		[[ ! /proc/$pid/exe -ef rootfs/bin/probe && ! /proc/$pid/exe -ef rootfs/bin/busybox ]]
		mapfile -d '' name <"/proc/$pid/cmdline"
		kinds+=" ${name[0]:-stub}"
		if [ "/proc/$pid/exe" -ef "$REDOUBT_RUNSC" ]; then
			# Its own filter, and ours.
			expect_match "$text" $'Seccomp_filters:\t[2-9]'
			(((0x$(awk '/^CapPrm/ { print $2 }' <<<"$text") & 1 << 21) == 0)) || fail "CAP_SYS_ADMIN"
			! have vm || expect_file "/proc/$pid/attr/current" "redoubt-gvisor (enforce)"
		else
			expect_in "$text" $'CapPrm:\t0000000000000000'
		fi
	done
	expect_in "$kinds" runsc-sandbox runsc-gofer
}

@test "the first process and exec run on gVisor's kernel, and see nothing of the stage" {
	main 'uname -r; exec probe idle'
	launch
	has_text "$LOG" 4.4.0
	exec_script 'uname -r; ls -A /dev /dev/.gvisor 2>&1 | grep gvisor'
	expect_lines 4.4.0 "ls: /dev/.gvisor: No such file or directory"
}

@test "an image's links lead no mount to the host's /proc or to the stage" {
	rm -r rootfs/tmp rootfs/mnt
	ln -s /proc rootfs/tmp
	ln -s /dev/.gvisor rootfs/mnt
	config 'bind("shared"; "/mnt"; "bind")'
	run_script 'head -c 19 /tmp/version; echo; ls /mnt/ 2>&1 || true'
	expect_lines "Linux version 4.4.0" "ls: /mnt/: No such file or directory"
}

@test "an image whose /dev is a link is refused, since it would see the stage" {
	rm -r rootfs/dev
	mkdir rootfs/other
	ln -s /other rootfs/dev
	config 'args(["ls", "/other/.gvisor"])'
	rt_fails 1 "/dev must be a directory" run "$ID"
}

@test "the image is read-only, scratch space is capped, and volumes keep their owners" {
	gvisor_with '"scratch": {"size": "2m"}'
	touch shared/theirs
	chown 1234:2345 shared/theirs
	chmod 777 rootfs/etc
	config 'share | bind("rootfs/etc"; "/mnt"; "bind ro") | user(1000; 100) | .root.readonly = false'
	run_script 'stat -c %u:%g /shared/theirs; touch /shared/mine
		dd if=/dev/zero of=/tmp/big bs=1M count=3 || true; touch /etc/x /mnt/x || true'
	expect_lines 1234:2345
	expect_in "$stderr" "No space left" "/etc/x: Read-only" "/mnt/x: Read-only"
	expect "$(stat -c %u:%g shared/mine)" 1000:100
}

@test "a writable root has no /tmp but its own" {
	gvisor_with '"rootfs": "as-configured", "scratch": {"paths": []}'
	config '.root.readonly = false'
	run_script 'echo kept >/tmp/file'
	expect_file rootfs/tmp/file kept
}

@test "a set-id mode is refused where a user of the host could reach the file" {
	config 'share'
	run_script 'touch /shared/file; chmod 4755 /shared/file || true'
	expect "$(stat -c %a shared/file)" 644
	expect_in "$stderr" "not permitted"
	config '.'
	run_script 'touch /tmp/file; chmod 4755 /tmp/file; stat -c %a /tmp/file'
	expect_lines 4755
}

@test "both filters hold inside, with their own errors, for exec too" {
	local script='probe call munlockall getsid,0 socket,16,3,9; unshare -U true 2>&1 || true'
	local wanted=("ENOMEDIUM ok EPROTONOSUPPORT" "unshare: unshare(0x10000000): Operation not permitted")
	config 'seccomp([{names: ["munlockall"], action: "SCMP_ACT_ERRNO", errnoRet: 123},
		{names: ["getsid"], action: "SCMP_ACT_LOG"}])'
	run_script "$script"
	expect_lines "${wanted[@]}"
	main 'exec probe idle'
	launch
	exec_script "$script"
	expect_lines "${wanted[@]}"
}

@test "a fork loop gets errors, cannot lift its limit, and follows update" {
	config 'limits({pids: {limit: 20}}) | share'
	main 'echo 500 >/sys/fs/cgroup/pids/pids.max; ulimit -u 500 || true; probe fork 100
		echo 20 >/sys/fs/cgroup/pids/pids.max; echo ready
		until grep -qx 40 /sys/fs/cgroup/pids/pids.max && [ -e /shared/go ]; do :; done
		probe fork 100; exec probe idle'
	launch
	rt update --pids-limit 40 --memory 200m "$ID"
	exec_script 'until grep -qx 40 /sys/fs/cgroup/pids/pids.max; do :; done
		cat /sys/fs/cgroup/memory/memory.limit_in_bytes'
	expect_lines $((200 << 20))
	expect_limits memory=$((200 << 20))
	touch shared/go
	wait_until has_text "$LOG" $'18\nready\n38\nready'
	exec_script 'exec probe fork 100'
	expect_lines 37
}

@test "TCP/IP is gVisor's own without a network, and else the host's, as explain and the log say" {
	local listen='nc -l -p 4567 & until nc 127.0.0.1 4567 </dev/null 2>/dev/null; do :; done
		nc -l -p 4568 & sleep 0.3; exec probe idle'
	RT+=(--audit-log "$WORK/audit")
	main "$listen"
	launch
	expect_not_in "$(cat "/proc/$PID/net/tcp"{,6})" :11D8
	rt explain "$ID"
	expect_in "$output" "gVisor's kernel runs the workload" "TCP/IP is its own kernel's"
	expect_json "$(head -n 1 audit)" '.layers.kernel == "gvisor"' '.layers.network_stack == "gvisor"'

	config --arg path "/proc/$PID/ns/net" 'namespace("network"; $path)'
	launch "$ID-b"
	wait_until grep -q :11D8 "/proc/$PID/net/tcp"{,6}
	rt explain "$ID-b"
	expect_in "$output" "TCP/IP is the host kernel's, since"
	expect_json "$(tail -n 1 audit)" '.layers.kernel == "gvisor"' '.layers.network_stack == "host"'
}

@test "an annotation can ask for gVisor, and none can leave it or set runsc's flags" {
	use_policy hardened
	config '.annotations = {"redoubt.kernel.isolation": "gvisor", "dev.gvisor.flag.platform": "none"}'
	run_script 'uname -r'
	expect_lines 4.4.0
	use_policy gvisor
	config '.annotations["redoubt.kernel.isolation"] = "host"'
	rt_fails 1 "would loosen" run "$ID"
}

@test "what gVisor cannot enforce is refused" {
	gvisor_with '"namespaces": {"restricted": false}, "devices": {"restricted": false},
		"mounts": {"restricted": false}, "kernel": {"restricted": false}'
	mkfifo pipe
	expect_refusals <<-'TABLE'
		userns => to run without the remap
		without_namespace("pid") => to share a pid namespace under gVisor
		without_namespace("ipc") => the host's ipc namespace under gVisor
		hook("startContainer"; "true") => a startContainer hook under gVisor
		hook("createContainer"; "true") => a createContainer hook under gVisor
		.linux.sysctl["kernel.shmmax"] = "1" => the sysctl kernel.shmmax under gVisor
		.domainname = "x" => a domainname under gVisor
		.linux.devices = [{path: "/dev/x", type: "c", major: 1, minor: 3}] => the device /dev/x under gVisor
		mount("proc"; "proc"; "/mnt"; "") => a mount of proc on /mnt under gVisor
		bind("shared"; "/sys/kernel"; "bind") => on /sys/kernel under gVisor
		bind("shared"; "/dev"; "bind") => on /dev under gVisor
		bind("pipe"; "/pipe"; "bind") => which is a socket, pipe or device
	TABLE
}

@test "advice that gives up the remap gives up the second kernel too, and then works" {
	config '.linux.namespaces |= map(select(.type != "network"))'
	main 'echo ran'
	rt_fails 1 '"kernel.isolation": host' --log /dev/null run "$ID"
	own_policy "{${stderr#*'--policy FILE): {'}"
	rt run "$ID"
	expect "$output" ran
}

@test "a checkpoint is refused for the kernel, and not for a key that cannot help" {
	mkdir bin
	ln -s /bin/false bin/criu
	launch
	PATH=$WORK/bin:$PATH rt_fails 1 "kernel.isolation: a container on a second kernel" checkpoint "$ID"
	expect_state running
}

@test "without a runsc that works, nothing starts" {
	local dir
	main 'touch /shared/ran'
	config share
	for dir in /usr/bin /usr/local/bin; do
		[ ! -e $dir/runsc ] || host_mount --bind /dev/null $dir/runsc
	done
	PATH=/usr/bin rt_fails 1 "install the package runsc" run "$ID"
	PATH=/usr/bin rt_fails 1 "" check
	expect_match "$output" $'gvisor +MISSING\n[^\n]*install the package runsc'
	mkdir bin
	cp /bin/true bin/runsc
	PATH=$WORK/bin rt_fails 1 "not a statically linked program" run "$ID"
	cp "$PROBE" bin/runsc
	PATH=$WORK/bin rt_fails 1 "must be release 20240729 or later" run "$ID"
	[ ! -e shared/ran ]
	rt check
	expect_match "$output" 'gvisor +ok'
}
