#!/usr/bin/env bats
# What an engine binds unasked cannot fill the host's disk. The engine's directory is a mock.
# bats file_tags=kernel

load helpers

HEX=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
FILL='dd if=/dev/zero bs=1M count=8 2>&1'

@test "writes to the engine's files in /etc are capped, and its own later ones are seen" {
	local files=engine/containers/$HEX
	while next_policy hardened ephemeral; do
		mkdir -p "$files"
		chmod 710 engine "$files"
		echo first | tee "$files"/{hosts,hostname,resolv.conf} >/dev/null
		config --arg files "$files" '.root.readonly = false | .annotations["redoubt.scratch.size"] = "4m"
			| reduce ("hosts", "hostname", "resolv.conf") as $name (.;
				bind($files + "/" + $name; "/etc/" + $name; "rbind rprivate"))'
		launch
		exec_script 'cat /etc/hosts'
		echo connected >>"$files/hosts"
		echo 2 >"$files/resolv.conf"
		exec_script "stat -c %u:%s /etc/hosts; echo mine >>/etc/hosts; cat /etc/hosts /etc/resolv.conf
			$FILL of=/etc/hostname | grep -o 'No space left'"
		expect_lines 0:16 first connected mine 2 "No space left"
		rt delete --force "$ID"
		(($(stat -c %s "$files/hostname") <= 65536))
	done
}

@test "the engine and the container see each other's changes to those files" {
	local files=engine/containers/$HEX
	use_policy hardened
	mkdir -p "$files"
	echo first >"$files/hosts"
	config --arg files "$files" 'bind($files + "/hosts"; "/etc/hosts"; "rbind rprivate")'
	launch
	exec_script 'echo mine >>/etc/hosts'
	wait_until has_text "$files/hosts" mine
	echo connected >>"$files/hosts"
	exec_script 'cat /etc/hosts; echo last >/etc/hosts'
	expect_lines first mine connected
	rt delete --force "$ID"
	expect_file "$files/hosts" last
}

@test "a pod's termination log is capped, and its end reaches the kubelet" {
	local log=kubelet/pods/d81f8dcc-57f5-4792-86d6-ae36c353669f/containers/app/1697d88f
	while next_policy hardened untrusted; do
		install -D -m 666 /dev/null "$log"
		config --arg log "$log" '.annotations["redoubt.scratch.size"] = "4m"
			| bind($log; "/dev/termination-log"; "rbind rprivate")'
		run_script "$FILL of=/dev/termination-log | grep -o 'No space left'
			truncate -s 1M /dev/termination-log; echo why >>/dev/termination-log"
		expect "$output $(stat -c %s "$log") $(tail -c 4 "$log")" "No space left 65536 why"
	done
}

@test "in the engine's user namespace the termination log is the kubelet's, and a closed directory is no error" {
	local pod=kubelet/pods/5f0c
	use_policy hardened
	install -D -m 666 /dev/null "$pod/containers/app/1a2b3c4d"
	install -m 666 /dev/null "$pod/etc-hosts"
	chmod 750 "$pod" "$pod/containers/app"
	: >rootfs/etc/hosts
	config --arg pod "$pod" 'userns | bind($pod + "/etc-hosts"; "/etc/hosts"; "rbind rprivate")
		| bind($pod + "/containers/app/1a2b3c4d"; "/dev/termination-log"; "rbind rprivate")'
	run_script "echo why >/dev/termination-log; $FILL of=/etc/hosts | grep -o Read-only"
	expect_lines Read-only
	expect_file "$pod/containers/app/1a2b3c4d" why
}

@test "an engine's file that no overlay can lie on is read-only" {
	use_policy hardened
	mkdir ram
	host_mount -t ramfs ramfs "$WORK/ram"
	install -m 666 /dev/null ram/hosts
	config 'bind("ram/hosts"; "/etc/hosts"; "rbind")'
	run_script "$FILL of=/etc/hosts | grep -o Read-only"
	expect "$output" Read-only
}

@test "under untrusted an image's volumes share the scratch cap, and a named one is written" {
	own_policy '{"extends": "untrusted", "deadline": "none", "scratch": {"size": "12m"}}'
	install -d -m 1777 "volumes/$HEX/_data" "volumes/${HEX//0/f}/_data" volumes/named/_data
	echo image >"volumes/$HEX/_data/file"
	config --arg a "$HEX" --arg b "${HEX//0/f}" 'bind("volumes/\($a)/_data"; "/tmp"; "rbind")
		| bind("volumes/\($b)/_data"; "/mnt/b"; "rbind") | bind("volumes/named/_data"; "/mnt/c"; "rbind")'
	run_script "cat /tmp/file; for file in /tmp/a /mnt/b/b /mnt/c/c; do
		$FILL of=\$file | grep -o 'No space left' || echo fits; done"
	expect_lines image fits "No space left" fits
	expect "$(find volumes -type f -size +1)" volumes/named/_data/c
}
