#!/usr/bin/env bats
# The root file system: its flags, devices, and masked and read-only paths.

load helpers

@test "the rootfs is read-only or writable as the config says" {
	run_script 'touch /file 2>&1 | grep -c Read-only'
	config '.root.readonly = false'
	run_script 'echo written >/file'
	expect_file rootfs/file written
}

@test "the process sees the rootfs and nothing above it, with or without pivot_root" {
	local option
	while next_policy; do
		: >rootfs/marker
		main 'ls /../marker /proc/1/root/../marker; grep -c " / " /proc/mounts'
		for option in --no-pivot=false --no-pivot; do
			rt run "$option" "$ID"
			expect_lines /../marker /proc/1/root/../marker 1
		done
	done
}

@test "rootfsPropagation sets the propagation of /" {
	local pair
	for pair in 'shared:^shared:[0-9]+' 'private:^-' 'unbindable:^unbindable'; do
		config ".linux.rootfsPropagation = \"${pair%%:*}\""
		run_script 'awk "\$5 == \"/\" { print \$7 }" /proc/self/mountinfo'
		expect_match "$output" "${pair#*:}"
	done
}

@test "the default devices and links exist, and any user can use them" {
	while next_policy; do
		config 'user(1000; 1000)'
		run_script 'cd /dev; stat -Lc "%n %t:%T %a %u" null zero full random urandom tty ptmx
			for link in fd stdin stdout stderr; do readlink $link; done
			head -qc 2 zero random urandom | wc -c; echo >null; : <>ptmx'
		expect_lines "null 1:3 666 0" "zero 1:5 666 0" "full 1:7 666 0" "random 1:8 666 0" \
			"urandom 1:9 666 0" "tty 5:0 666 0" "ptmx 5:2 666 0" /proc/self/fd /proc/self/fd/{0,1,2} 6
	done
}

@test "the config's devices get their type, numbers, mode and owner" {
	config '.linux.devices = [
		{path: "/dev/sub/dir/char", type: "c", major: 1, minor: 5, fileMode: 416, uid: 5, gid: 6},
		{path: "/dev/block", type: "b", major: 60, minor: 300}, {path: "/dev/fifo", type: "p"},
		{path: "/dev/tty", type: "c", major: 5, minor: 0, fileMode: 438}]'
	run_script 'cd /dev; stat -c "%A %t:%T %u:%g" sub/dir/char block fifo'
	expect_lines "crw-r----- 1:5 5:6" "brw-rw-rw- 3c:12c 0:0" "prw-rw-rw- 0:0 0:0"
}

# Major 60 is reserved for local use, so no driver answers: an open that passes the rules gives ENXIO.
@test "a device is denied unless a rule allows that access to it, also after an update" {
	local try='for open in "</dev/c0" ">/dev/c0" "</dev/c1" ">/dev/c1" "</dev/c2" "</dev/b0"; do
		case $(eval "true $open" 2>&1) in *permitted*) printf "denied " ;; *) printf "open " ;; esac
		done; echo'
	local wanted="open denied open open denied denied "
	config 'def node($type; $minor): {path: "/dev/\($type)\($minor)", type: $type, major: 60, minor: $minor};
		.linux.devices = [node("c"; 0, 1, 2), node("b"; 0)]
		| .linux.resources.devices += [{allow: true, type: "c", major: 60, minor: 0, access: "r"},
			{allow: true, type: "c", major: 60, minor: 1, access: "rw"}]'
	main "set +e; $try; exec probe idle"
	launch
	expect_file "$LOG" "$wanted"$'\nready'
	rt update --pids-limit 50 "$ID"
	rt exec "$ID" sh -c "$try"
	expect_lines "$wanted"
}

@test "devices are denied even if the config has no rules" {
	config 'del(.linux.resources) | .linux.devices = [{path: "/dev/c0", type: "c", major: 60, minor: 0}]'
	run_script 'cat /dev/c0 2>&1 || true'
	expect_in "$output" "Operation not permitted"
}

@test "masked paths are empty, read-only paths cannot be written, and missing ones are skipped" {
	while next_policy; do
		mkdir rootfs/secrets shared/locked
		echo secret >rootfs/secrets/file
		echo secret >rootfs/secret
		echo visible >shared/locked/file
		config 'share | .linux.maskedPaths += ["/secret", "/secrets", "/missing", "/proc/version"]
			| .linux.readonlyPaths += ["/shared/locked", "/missing/too"]'
		run_script 'cat /secret /proc/version /shared/locked/file; ls /secrets; touch /shared/open
			touch /secrets/new /shared/locked/file /proc/sys/kernel/hostname 2>&1 | grep -c Read-only
			[ ! -e /missing ]'
		expect_lines visible 3
	done
}
