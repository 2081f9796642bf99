#!/usr/bin/env bats
# The eight safety rules of docs/architecture.md, which hold under every policy. "host" stands for
# a directory of the host's that a hostile image aims its links at.

load helpers

@test "rule 1: links in the image lead no mount, device or directory out of the root" {
	while next_policy; do
		mkdir host
		rmdir rootfs/dev
		ln -s "$WORK/host" rootfs/dev
		ln -s "../../../../../../../..$WORK/host/up" rootfs/up
		ln -s "$WORK/host/file" rootfs/file
		echo bound >shared/file
		config 'bind("shared"; "/up/inner"; "bind") | bind("shared/file"; "/file"; "bind")
			| .process.cwd = "/up/cwd"'
		run_script 'cat /up/inner/file /file; pwd -P; stat -c %t:%T /dev/null'
		expect_lines bound bound "$WORK/host/up/cwd" 1:3
		expect "$(ls -A host)" ""
	done
}

@test "rule 1: a destination that is a link to the root, or a magic link, is refused" {
	while next_policy; do
		ln -s / rootfs/to-root
		ln -s /proc/self/root/mnt rootfs/magic
		expect_refusals <<-'TABLE'
			bind("shared"; "/to-root"; "bind") => a link to the root
			bind("shared"; "/magic"; "bind") => too many levels of symbolic links
		TABLE
	done
}

@test "rule 2: masks use the host's null device, whatever the image has in its place" {
	while next_policy; do
		ln -s /etc/passwd rootfs/dev/null
		echo secret >rootfs/masked
		config '.mounts |= map(select(.destination != "/dev")) | .linux.maskedPaths = ["/masked"]'
		run_script 'stat -c "%F %t:%T" /masked; chmod 600 /masked 2>&1 | grep -c Read-only' <<<''
		expect_lines "character special file 1:3" 1
	done
}

@test "rule 2: a terminal comes from the container's devpts, never from a node in the image" {
	while next_policy; do
		mkdir rootfs/dev/pts
		mknod rootfs/dev/pts/ptmx c 5 2
		config '.process.terminal = true | .mounts |= map(select(.destination | startswith("/dev") | not))'
		rt_fails 1 "no devpts is mounted" run "$ID"
	done
}

@test "rule 2: a FIFO in place of /etc/passwd is not opened for reading" {
	while next_policy; do
		rm rootfs/etc/passwd
		mkfifo rootfs/etc/passwd
		run_script 'echo "$HOME"'
		expect_lines /
	done
}

@test "rule 3: /proc and /sys are no links, and no link leads a mount into /proc" {
	while next_policy; do
		ln -s /proc/sys/kernel rootfs/sneak
		expect_refusals <<-'TABLE'
			bind("shared"; "/sneak"; "bind") => inside /proc
			bind("shared"; "/proc/self/attr"; "bind") => inside /proc
		TABLE
		for name in proc sys; do
			rmdir "rootfs/$name"
			ln -s tmp "rootfs/$name"
			config .
			rt_fails 1 "must be mounted on ordinary directory" run "$ID"
			rm "rootfs/$name"
		done
	done
}

@test "rule 3: sysctls go through our own procfs, not through what the image has at /proc" {
	while next_policy; do
		mkdir -p rootfs/proc/sys/kernel
		echo untouched >rootfs/proc/sys/kernel/domainname
		config '.mounts |= map(select(.destination != "/proc")) | .linux.sysctl["kernel.domainname"] = "set"'
		rt create --pid-file pid "$ID"
		expect "$(nsenter --uts --target "$(<pid)" cat /proc/sys/kernel/domainname)" set
		expect_file "/proc/$(<pid)/root/proc/sys/kernel/domainname" untouched
	done
}

@test "rule 4: no stray descriptor reaches the workload or its working directory" {
	while next_policy; do
		exec 7<"$WORK"
		run_script 'ls /proc/$$/fd/7 2>/dev/null || echo closed'
		expect_lines closed
		main 'exec probe idle'
		launch
		exec_script 'ls /proc/$$/fd/7 2>/dev/null || echo closed'
		expect_lines closed
		for fd in 4 5 7 9 11; do
			rt_fails 255 "chdir to cwd (\"/proc/self/fd/$fd\") set in config.json failed: no such file" exec --cwd "/proc/self/fd/$fd" "$ID" true
		done
		capture bash -c '"$@" 3<.' - "${RT[@]}" exec --preserve-fds 1 --cwd /proc/self/fd/3 "$ID" true
		expect_in "$stderr" "outside the container's root"
		exec 7<&-
	done
}

@test "rule 4: a process that has not yet run its program cannot be looked into" {
	while next_policy; do
		rt create "$ID"
		exec_script 'for link in exe fd/0 root; do readlink /proc/1/$link || echo hidden; done'
		expect_lines hidden hidden hidden
	done
}

@test "rule 5: the binary that a container can reach is read-only, or not its root's" {
	rt create --pid-file pid "$ID"
	capture touch -c -r "/proc/$(<pid)/exe" "/proc/$(<pid)/exe"
	expect_in "$stderr" "Read-only file system"
	rt delete --force "$ID"

	use_policy hardened
	rt create --pid-file pid "$ID"
	expect_match "$(<"/proc/$(<pid)/status")" $'Uid:(\t[0-9]{10}){4}'
	rt delete --force "$ID"
	config --arg binary "$REDOUBT" 'bind($binary; "/binary"; "bind")'
	rt_fails 1 "is writable and reaches redoubt's binary" create "$ID"
}

@test "rule 6: create and exec give the same credentials, and an id must be a number" {
	local show='grep -E "^(Uid|Gid|Groups|Cap|NoNewPrivs)" /proc/self/status' first
	while next_policy; do
		config 'user(1000; 1001) | .process.user.additionalGids = [7]
			| .process.capabilities |= (.inheritable = ["CAP_KILL"] | .ambient = ["CAP_KILL"])'
		run_script "$show"
		first=$output
		expect_in "$first" $'Uid:\t1000\t1000\t1000\t1000' $'CapEff:\t0000000000000020' $'CapAmb:\t0000000000000020'
		main 'exec probe idle'
		launch
		exec_script "$show"
		expect "$output" "$first"
		rt delete --force "$ID"
		expect_refusals <<-'TABLE'
			.process.user.uid = "1000" => process.user.uid: expected a number
			.process.user.uid = 4294967295 => process.user.uid: 4294967295 is out of range
		TABLE
	done
}

# No driver has the number 60, so an open that the cgroup lets through fails with ENXIO. The node is
# made from outside, in /dev, since a policy's nodev would deny one in the image anyway.
read_unlisted_device() {
	launch
	mknod -m 666 "/proc/$PID/root/dev/unlisted" c 60 0
	exec_script 'head -c1 /dev/unlisted 2>&1 || true'
}

# bats test_tags=kernel
@test "rule 7: a device that no rule lists is denied, even where the config has no rules" {
	while next_policy; do
		config 'del(.linux.resources)'
		read_unlisted_device
		expect_lines "head: /dev/unlisted: Operation not permitted"
	done
	next_policy compat
	config '.linux.resources.devices = [{allow: true, type: "c", major: 60, access: "rwm"}]'
	read_unlisted_device
	expect_lines "head: /dev/unlisted: No such device or address"
}

@test "rule 7: a pid that has another start time is never signalled" {
	launch
	spawn bystander.out "$PROBE" idle
	wait_until has_text bystander.out ready
	jq --argjson pid "$SPAWNED" '.summary |= (.pid = $pid | .startTime = 1)' "state/$ID/state.json" >edited
	cp edited "state/$ID/state.json"
	rt_fails 1 "container not running" kill "$ID" KILL
	rt delete "$ID"
	kill -0 "$SPAWNED"
}

@test "rule 8: all that a killed create had made is in its record, for delete to undo" {
	while next_policy; do
		config 'hook("prestart"; "kill -KILL $PPID")'
		capture "${RT[@]}" create "$ID"
		expect "$status" 137
		expect_state stopped
		rt delete --force "$ID"
		expect_nothing_left
		expect "$(find /run/redoubt.d -lname "$WORK/*" 2>/dev/null)" ""
	done
}

@test "rule 1: a linked /dev puts no node into a volume" {
	while next_policy; do
		rmdir rootfs/dev
		ln -s /shared rootfs/dev
		config 'share | .mounts |= map(select(.destination | startswith("/dev/") | not))'
		rt_fails 1 "/dev leads into another mount" run "$ID"
		expect "$(ls -A shared)" ""
	done
}

@test "rule 3: masks land on /proc even if its directory is swapped during set-up" {
	config 'hook("prestart"; "mv rootfs/proc rootfs/moved; mkdir rootfs/proc") | .linux.maskedPaths = ["/proc/version"]'
	run_script 'wc -c </moved/version'
	expect_lines 0
}

@test "rule 4: the host's /dev/null never stays with a container that could chown it" {
	ln -s /dev/null rootfs/link
	config 'bind("config.json"; "/link"; "bind")'
	rt_fails 1 "not the null device" create "$ID"
}

@test "rule 4: a sandbox's job cannot read the caller's command line" {
	capture "$REDOUBT" sandbox --result "$WORK/result" -- cat /proc/1/cmdline </dev/null
	expect_in "$output" redoubt-init
	expect_not_in "$output" "$WORK"
}

@test "rule 5: a user namespace of the config's own, or no remap, does not expose the binary" {
	use_policy hardened
	config userns
	rt create --pid-file pid "$ID"
	capture touch -c -r "/proc/$(<pid)/exe" "/proc/$(<pid)/exe"
	expect_in "$stderr" "Read-only file system"
	rt delete --force "$ID"
	own_policy '{"extends": "hardened", "remap": false}'
	config --arg directory "${REDOUBT%/*}" 'bind($directory; "/mnt"; "bind")'
	rt_fails 1 "is writable and reaches redoubt's binary" create "$ID"
}

@test "rule 6: the caller's groups stay out of a user namespace that forbids setgroups" {
	spawn owner.out unshare --user --setgroups deny "$PROBE" idle
	wait_until has_text owner.out ready
	echo '0 100000 65536' | tee "/proc/$SPAWNED/uid_map" >"/proc/$SPAWNED/gid_map"
	config --arg path "/proc/$SPAWNED/ns/user" 'namespace("user"; $path)'
	main 'grep Groups /proc/self/status | wc -w'
	capture setpriv --groups 0 "${RT[@]}" run "$ID"
	expect_lines 1
}

@test "rule 7: a directory that is no container's is never listed or removed" {
	mkdir -p state/photos
	echo kept >state/photos/file
	rt delete --force photos
	rt sandbox --policy untrusted -- true
	rt list --quiet
	expect "$output" ""
	expect_file state/photos/file kept
}
