#!/usr/bin/env bats
# Each threat of docs/security.md, contained by a policy and not by compat. Every hog has a bound
# of its own, and every secret and socket is a mock.

load helpers

setup_scratch() {
	mkdir -p rootfs/tmp rootfs/var/tmp
	chmod 1777 rootfs/tmp rootfs/var/tmp
}

@test "a busy loop that ignores SIGTERM is slowed, and ended by the deadline" {
	local unbounded
	main 'trap "" TERM; echo ready; while :; do :; done'
	launch "$ID-compat"
	unbounded=$PID
	own_policy "{\"extends\": \"untrusted\", \"deadline\": $((PATIENCE / 5))}"
	launch
	expect_limits cpu=50000/100000
	kill -TERM "$PID" "$unbounded"
	! gone "$PID" || fail "it ended before its deadline"
	wait_until gone "$PID"
	! gone "$unbounded" || fail "it ended under compat too"
}

@test "a memory hog is killed" {
	main 'exec probe allocate 300'
	rt run "$ID"
	expect "$output" allocated
	use_policy untrusted
	rt_fails 137 "" run "$ID"
	expect "$output" ""
}

@test "hardened leaves the host half of its memory" {
	local kib
	next_policy hardened
	launch
	read -r _ kib _ </proc/meminfo
	expect_limits memory=$((kib >> 11 << 20))
}

@test "a disk filler runs out of bytes, however it spreads them" {
	while next_policy compat untrusted; do
		setup_scratch
		config '.root.readonly = false'
		run_script 'for file in /tmp/a /var/tmp/b; do
				dd if=/dev/zero of=$file bs=1M count=30 2>/dev/null && echo fits || echo full
			done'
		if [ "$POLICY" = compat ]; then expect_lines fits fits; else expect_lines fits full; fi
	done
}

@test "a disk filler runs out of inodes" {
	while next_policy compat hardened ephemeral; do
		setup_scratch
		config '.root.readonly = false'
		[ "$POLICY" = compat ] || config '.root.readonly = false | .annotations["redoubt.scratch.size"] = "1m"'
		run_script 'i=0; while [ $i -lt 3000 ] && true >/tmp/$i; do i=$((i + 1)); done; echo $i'
		if [ "$POLICY" = compat ]; then
			expect "$output" 3000
		else
			expect_in "$stderr" "No space left on device"
			((output > 0 && output < 3000))
		fi
	done
}

@test "a fork loop stops at the limit" {
	while next_policy compat hardened untrusted; do
		run_script 'exec probe fork 1100'
		case $POLICY in
		compat) expect "$output" 1100 ;;
		hardened) expect "$output" 1023 ;;
		untrusted) expect "$output" 63 ;;
		esac
	done
}

@test "a host's file cannot be read through a bind" {
	local secret=/etc/$ID-secret
	echo mock >"$secret"
	defer rm "$secret"
	main "cat /mnt/$ID-secret"
	config 'bind("/etc"; "/mnt"; "rbind ro")'
	rt run "$ID"
	expect "$output" mock
	use_policy hardened
	rt_fails 1 mounts.allow_read_only run "$ID"
}

@test "another container's file cannot be read through the host's pid namespace" {
	config 'tmpfs("/mnt"; "")'
	main 'echo mock >/mnt/secret; exec probe idle'
	launch "$ID-victim"
	config --arg path "/proc/$PID/root/mnt/secret" 'without_namespace("pid") | args(["cat", $path])'
	rt run "$ID"
	expect "$output" mock
	use_policy hardened
	rt_fails 1 namespaces.allow_host run "$ID"

	# Where an administrator has opened that door, the remap is the next. gVisor has no such door.
	own_policy '{"namespaces": {"allow_host": ["pid"]}}'
	rt_fails 1 "" run "$ID"
	if have gvisor; then expect_in "$stderr" "under gVisor"; else expect_in "$stderr" "Permission denied"; fi
}

@test "a set-uid file gives no privilege, in the image or in a bind" {
	while next_policy compat persistent hardened ephemeral untrusted; do
		install -m 4755 "$PROBE" rootfs/bin/set-uid
		install -m 4755 "$PROBE" shared/set-uid
		config 'share | user(1000; 1000) | .process.noNewPrivileges = false | .root.readonly = false'
		run_script '/bin/set-uid call setuid,0; /shared/set-uid call setuid,0'
		if [ "$POLICY" = compat ]; then expect_lines ok ok; else expect_lines EPERM EPERM; fi
	done
}

@test "an engine's socket cannot be mounted, nor its directory, nor under another name" {
	mkdir engine
	serve notify "$WORK/engine/docker.sock"
	config 'bind("engine"; "/mnt"; "rbind ro")'
	run_script 'probe send /mnt/docker.sock reached'
	wait_until has_text "$WORK/engine/docker.sock.out" reached

	ln engine/docker.sock notes.txt
	use_policy hardened
	expect_refusals <<-'TABLE'
		bind("engine/docker.sock"; "/run/docker.sock"; "bind") => is a socket of the host
		bind("engine"; "/mnt"; "rbind ro") => holds the socket docker.sock
		bind("notes.txt"; "/mnt/notes.txt"; "bind ro") => is a socket of the host
	TABLE
}
