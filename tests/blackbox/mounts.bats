#!/usr/bin/env bats
# The config's mounts: kinds, options, order and id mappings.

load helpers

# In the container, `flags PATH` prints the options of the mount there, without its file system's.
FLAGS='flags() { awk -v path="$1" "\$5 == path { flags = \$6 } END { print flags }" /proc/self/mountinfo; }'

# Makes "tree", a mount with another at tree/sub.
mount_tree() {
	host_mount --mkdir -t tmpfs -o "${1:-rw}" tmpfs "$WORK/tree"
	mount --mkdir -t tmpfs -o "${1:-rw}" tmpfs tree/sub
	echo below >tree/sub/file
}

@test "the default mounts have their types and options" {
	while next_policy; do
		run_script 'cat /proc/mounts'
		expect_match "$output" 'proc /proc proc rw'
		expect_match "$output" 'tmpfs /dev tmpfs rw,nosuid[^ ]*size=65536k[^ ]*mode=755'
		expect_match "$output" 'devpts /dev/pts devpts rw,nosuid,noexec[^ ]*mode=620,ptmxmode=666'
		expect_match "$output" 'shm /dev/shm tmpfs rw,nosuid,nodev,noexec'
		expect_match "$output" 'mqueue /dev/mqueue mqueue rw,nosuid,nodev,noexec'
		expect_match "$output" 'sysfs /sys sysfs ro,nosuid,nodev,noexec'
	done
}

@test "files and directories are bound, writable or not, with their owners as on disk" {
	while next_policy; do
		echo content >file
		chown 12:34 file
		ln -s shared link
		config --arg file "$WORK/file" 'bind($file; "/new/dir/file"; "bind ro") | bind("link"; "relative"; "rbind")
			| .mounts += [{source: "shared", destination: "/shared", options: ["bind", "ro"]}]'
		run_script 'cat /new/dir/file; stat -c %u:%g /new/dir/file; echo written >/relative/out
			cat /shared/out; touch /shared/no /new/dir/file 2>&1 | grep -c Read-only'
		expect_lines content 12:34 written 2
		expect "$(stat -c %u:%g shared/out)" 0:0
	done
}

@test "the empty file that a bind leaves in another bind is not executable" {
	next_policy hardened
	echo content >file
	config 'bind("shared"; "/app"; "rbind") | bind("file"; "/app/.env"; "bind ro")'
	run_script 'cat /app/.env'
	expect_lines content
	expect "$(stat -c %a:%s shared/.env)" 644:0
}

@test "Buildah's cache is bound privately, and a refusal lists none of its passing names" {
	next_policy hardened
	local source=buildah1/mnt/buildah-bind-target
	mkdir -p $source-{0,1}
	host_mount --bind --make-shared "$WORK/shared" "$WORK/$source-0"
	host_mount --bind /etc "$WORK/$source-1"
	config --arg source "$WORK/$source-0" 'bind($source; "/cache"; "shared rw bind rbind")'
	run_script 'echo kept >/cache/file; grep " /cache " /proc/self/mountinfo | grep -c shared: || true'
	expect_lines 0
	expect "$(cat shared/file)" kept
	expect_refusals <<-TABLE
		bind("$source-0"; "/mnt"; "rbind rshared") => mounts.allow_shared
		bind("$source-1"; "/mnt"; "rbind ro") => /etc; no policy can list a name that changes at each step
	TABLE
}

@test "mounts are made in order, so a later one may lie in or cover an earlier one" {
	while next_policy; do
		echo bound >shared/file
		config 'tmpfs("/mnt"; "ro") | bind("shared"; "/mnt/in"; "bind")
			| bind("shared"; "/home"; "bind") | tmpfs("/home"; "")
			| .mounts[1].options += ["ro"] | tmpfs("/dev/shm"; "size=1m")'
		run_script 'cat /mnt/in/file; ls /home; touch /mnt/no /dev/no 2>&1 | grep -c Read-only
			df -k /dev/shm | awk "END { print \$2 }"; echo >/dev/null'
		expect_lines bound 2 1024
	done
}

@test "a bind's source inside the rootfs shows the mounts made before it" {
	echo bound >shared/file
	config 'bind("shared"; "/mnt/in"; "bind") | bind("rootfs/mnt"; "/home"; "rbind")'
	run_script 'cat /home/in/file'
	expect_lines bound
}

@test "a policy refuses a bind of the container's own mounts, which would lack their masks" {
	use_policy hardened
	expect_refusals <<-'EOF'
		bind("rootfs/proc"; "/mnt"; "rbind") => among the container's own mounts
		bind("rootfs"; "/mnt"; "rbind ro") => among the container's own mounts
	EOF
}

@test "a tmpfs takes its flags, size, owner and mode, and the last of two options wins" {
	while next_policy; do
		config 'tmpfs("/a"; "nosuid nodev noexec noatime nodiratime nosymfollow size=64k mode=750 uid=5 gid=6")
			| tmpfs("/b"; "ro rw noexec exec nosuid nodev strictatime") | caps("DAC_OVERRIDE")'
		run_script "$FLAGS"'; flags /a; flags /b; stat -c "%a %u:%g" /a; stat -c %u:%g /b
			dd if=/dev/zero of=/a/big bs=50k count=2 2>&1 | grep -c "No space"'
		expect_lines rw,nosuid,nodev,noexec,noatime,nodiratime,nosymfollow rw,nosuid,nodev \
			"750 5:6" 0:0 1
	done
}

@test "a plain bind keeps its source's flags, and one with flags gets just those" {
	mount_tree nosuid,noexec,noatime
	config 'bind("tree"; "/a"; "bind") | bind("tree"; "/b"; "bind ro") | bind("tree"; "/c"; "bind dev")
		| bind("tree"; "/d"; "bind nodiratime") | bind("tree"; "/e"; "rbind nodev strictatime")'
	run_script "$FLAGS"'; for path in /a /b /c /d /e /e/sub; do flags $path; done; ls /a/sub'
	expect_lines rw,nosuid,noexec,noatime ro,noatime rw,noatime rw,nodiratime,relatime rw,nodev \
		rw,nosuid,noexec,noatime
}

@test "in a user namespace a bind keeps the flags that the kernel locks" {
	mount_tree nosuid,noexec
	config 'userns | bind("tree"; "/mnt"; "rbind ro")'
	run_script "$FLAGS; flags /mnt"
	expect_lines ro,nosuid,noexec,relatime
	expect_refusals <<<'userns | bind("tree"; "/mnt"; "rbind exec") => operation not permitted'
}

@test "recursive options reach submounts" {
	while next_policy; do
		mount_tree
		config 'bind("tree"; "/a"; "rbind rro rnosuid rnodev rnoexec rnoatime rnodiratime rnosymfollow")'
		run_script "$FLAGS; flags /a; flags /a/sub; cat /a/sub/file"
		local wanted=ro,nosuid,nodev,noexec,noatime,nodiratime,nosymfollow
		expect "${output//,idmapped/}" "$wanted"$'\n'"$wanted"$'\nbelow'
	done
}

@test "recursive options also clear flags, and plain ro stops at the top" {
	mount_tree nosuid,nodev,noexec,noatime
	config 'bind("tree"; "/a"; "rbind rsuid rdev rexec rstrictatime") | bind("tree"; "/b"; "rbind ro")'
	run_script "$FLAGS; flags /a/sub; touch /b/sub/file; touch /b/file 2>&1 | grep -c Read-only"
	expect_lines rw 1
}

@test "tmpcopyup starts a tmpfs with the image's files, modes, owners and links" {
	while next_policy; do
		install -d -m 2770 -o 5 -g 6 rootfs/mnt/dir
		install -m 640 -o 7 rootfs/etc/group rootfs/mnt/dir/file
		ln -s /etc/passwd rootfs/mnt/link
		config 'tmpfs("/mnt"; "tmpcopyup") | caps("DAC_OVERRIDE")'
		run_script 'cd /mnt; stat -c "%a %u:%g" dir dir/file; readlink link; cmp dir/file /etc/group
			stat -f -c %T .; rm -r dir'
		expect_lines "2770 5:6" "640 7:6" /etc/passwd tmpfs
		[ -e rootfs/mnt/dir/file ]
	done
}

@test "idmap shifts the top mount and ridmap all, by the mount's maps or else the container's" {
	while next_policy; do
		mkdir -p source/sub inner
		install -m 644 -o 1 -g 2 /dev/null source/file
		install -m 644 -o 3 -g 4 /dev/null inner/file
		host_mount --bind inner "$WORK/source/sub"
		config 'userns | bind("source"; "/mnt"; "rbind idmap") | bind("source"; "/home"; "rbind ridmap")
			| bind("source"; "/shared"; "rbind")
			| .mounts[-1] += {uidMappings: id_map(0; 100500; 9), gidMappings: id_map(0; 200700; 9)}'
		run_script 'stat -c %u:%g /mnt/file /mnt/sub/file /home/file /home/sub/file /shared/file
			touch /home/new'
		expect_lines 1:2 65534:65534 1:2 3:4 501:702
		expect "$(stat -c %u:%g source/new)" 0:0
	done
}

@test "an idmapped mount needs maps, but no user namespace" {
	config 'share | .mounts[-1] += {uidMappings: id_map(0; 1000; 1), gidMappings: id_map(0; 2000; 1)}'
	run_script 'stat -c %u:%g /shared'
	expect_lines 1000:2000
	expect_refusals <<-'EOF'
		bind("shared"; "/mnt"; "bind idmap") => mapping
		share | .mounts[-1].uidMappings = id_map(0; 1000; 1) => appings
	EOF
}

@test "the host's later mounts reach an rslave bind and not an rprivate one" {
	while next_policy; do
		mount_tree
		mount --make-rshared tree
		config 'bind("tree"; "/mnt"; "rbind rro rslave") | bind("tree"; "/home"; "rbind rro rprivate")'
		launch
		mount --mkdir -t tmpfs tmpfs tree/late
		: >tree/late/file
		exec_script 'ls /mnt/late/* /home/late/* 2>/dev/null || true'
		expect_lines /mnt/late/file
	done
}

@test "the container's mounts reach the host only through a shared bind of a shared rootfs" {
	mount_tree
	mount --make-rshared tree
	mkdir tree/{seen,unseen}
	config 'caps("SYS_ADMIN") | bind("tree"; "/mnt"; "rbind rshared") | .linux.rootfsPropagation = "rshared"'
	run_script 'mount -t tmpfs tmpfs /mnt/seen; touch /mnt/seen/file'
	config 'caps("SYS_ADMIN") | bind("tree"; "/mnt"; "rbind")'
	run_script 'mount -t tmpfs tmpfs /mnt/unseen; touch /mnt/unseen/file'
	expect "$(echo tree/*seen/*)" tree/seen/file
}

@test "the cgroup mount shows the container's own cgroup, read-only" {
	local filter
	while next_policy; do
		for filter in 'namespace("cgroup")' 'without_namespace("cgroup") | userns'; do
			have v1 || [ "$filter" = 'namespace("cgroup")' ] || continue
			config "$filter | limits({pids: {limit: 77}})"
			run_script 'cd /sys/fs/cgroup; [ ! -d pids ] || cd pids; cat pids.max
				mkdir sub 2>&1 | grep -c Read-only; grep -cE " cgroup2? rw" /proc/mounts || true'
			expect_lines 77 1 0
		done
	done
}

@test "a mount that cannot be made fails create, and is named" {
	while next_policy; do
		expect_refusals <<-'EOF'
			bind("no-such-source"; "/mnt"; "bind") => no-such-source
			bind("shared"; "/etc/passwd"; "bind") => /etc/passwd
			bind("config.json"; "/etc/passwd/below"; "bind") => not a directory
			tmpfs("/mnt"; "size=plenty") => /mnt
			mount("nosuchfs"; "none"; "/mnt"; "") => /mnt
		EOF
	done
}
