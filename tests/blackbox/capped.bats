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
		expect_file "$files/hostname" first
	done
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
