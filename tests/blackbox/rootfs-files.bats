#!/usr/bin/env bats
# Ordinary operations on files give what they give under runc, or an error that names the policy.

load helpers
load lib/engine

AS_DOCKER='caps("CHOWN DAC_OVERRIDE FOWNER SETUID SETGID") | .root.readonly = false'

# bats test_tags=kernel
@test "what is one file system under runc is one here" {
	while next_policy hardened ephemeral; do
		config "$AS_DOCKER"
		run_script 'touch /tmp/a /var/log/a; stat -c %d / /bin /bin/busybox /tmp /tmp/a /var/log/a | uniq | wc -l
			[ "$(du -sx /bin)" = "$(du -s /bin)" ]'
		expect_lines 1
	done
	use_policy ephemeral
	run_script 'touch /tmp/a; ln /tmp/a /var/log/a; ln /tmp/a /run/a; ln /tmp/a /a'
}

# bats test_tags=kernel
@test "owners above 65535 are kept, in volumes and in images" {
	while next_policy hardened ephemeral persistent; do
		mkdir -p shared/deep/er rootfs/tmp/dir far/user
		echo secret >rootfs/private
		chmod 700 shared shared/deep/er rootfs/private far far/user
		chown 200000:70000 shared shared/deep/er rootfs/{private,tmp/dir}
		chown 1500000000:1500000001 far
		chown 3000000000 far/user
		config "$AS_DOCKER"' | share | bind("far"; "/far"; "bind")'
		run_script 'touch /shared/f /shared/deep/er/f /tmp/dir/f /far/f /far/user/f; cat /private
			chown 1000680000:197121 /shared/f /tmp/dir/f; stat -c %u:%g /private /tmp/dir/f /far'
		expect_lines secret 200000:70000 1000680000:197121 1500000000:1500000001
		expect "$(stat -c %u:%g shared/f far/user/f | xargs)" "1000680000:197121 0:0"
	done
}

# bats test_tags=kernel
@test "a change of owner or mode copies no data into memory" {
	while next_policy ephemeral hardened; do
		head -c 96M /dev/zero >rootfs/tmp/large
		config "$AS_DOCKER"' | limits({memory: {limit: 67108864}})'
		run_script 'chown 5:6 /tmp/large; chmod 600 /tmp/large; mv /tmp/large /tmp/moved; stat -c "%u %s" /tmp/moved'
		expect_lines "5 100663296"
	done
}

# bats test_tags=kernel
@test "full scratch space is ENOSPC rather than the end of memory, and /run keeps some room" {
	use_policy hardened
	config 'limits({memory: {limit: 67108864}})'
	run_script 'dd if=/dev/zero of=/var/log/log bs=1M count=100 2>&1 | grep -c "No space"
		echo x 2>&1 >/tmp/file | grep -c "No space"; echo pid >/run/pid; cat /run/pid'
	expect_lines 1 1 pid
}

# bats test_tags=kernel
@test "a writable volume that cannot be idmapped is refused, or keeps the process's ids" {
	host_mount --mkdir -t ramfs -o mode=777 ramfs "$WORK/volume"
	main 'umask 077; echo x >>/data/file; wc -l </data/file'
	use_policy hardened
	config 'user(1000; 1001) | bind("volume"; "/data"; "rbind")'
	rt_fails 1 '"keep_ids": true' run "$ID"
	capture "${RT[@]}" explain --bundle .
	expect_in "$status $output" "1 This config cannot run" '"keep_ids": true'
	own_policy '{"keep_ids": true}'
	rt run "$ID"
	rt run "$ID"
	expect_lines 2
	expect "$(stat -c %u:%g volume/file)" 1000:1001
	config 'bind("volume"; "/data"; "rbind")'
	rt_fails 1 'a user other than root' run "$ID"
	use_policy hardened
	config 'bind("volume"; "/data"; "rbind ro")'
	run_script 'ls /data'
	host_mount --mkdir --bind volume "$WORK/shared/inner"
	config 'bind("shared"; "/data"; "rbind")'
	rt_fails 1 'with a mount inside' run "$ID"
}

# bats test_tags=kernel
@test "a pod's own tmpfs stays writable where none can be idmapped" {
	export REDOUBT_WITHOUT=tmpfs-idmap
	use_policy hardened
	host_mount --mkdir -t tmpfs tmpfs "$WORK/volumes/kubernetes.io~empty-dir/cache"
	host_mount --mkdir -t tmpfs tmpfs "$WORK/other"
	config 'bind("volumes/kubernetes.io~empty-dir/cache"; "/cache"; "rbind") | bind("other"; "/dev/shm"; "rbind")'
	run_script 'touch /cache/file /dev/shm/file'
	host_mount --mkdir -t tmpfs tmpfs "$WORK/userdata"
	echo engine >userdata/hosts
	use_policy persistent
	config 'bind("userdata/hosts"; "/etc/hosts"; "bind")'
	run_script 'echo mine >>/etc/hosts'
	config 'bind("other"; "/cache"; "rbind")'
	rt_fails 1 'cannot be idmapped' run "$ID"
}

# bats test_tags=kernel
@test "an image that is mounted as a volume has its owners" {
	export REDOUBT_WITHOUT=overlay-idmap
	use_policy hardened
	mkdir -p images/{a/dir,b,empty,inner,outer}
	echo secret >images/a/dir/file
	chmod 600 images/a/dir/file
	install -o 12 -g 34 /dev/null images/b/owned
	host_mount -t overlay -o "lowerdir=$WORK/images/a:$WORK/images/b" image "$WORK/images/inner"
	host_mount -t overlay -o "lowerdir=$WORK/images/empty:$WORK/images/inner" image "$WORK/images/outer"
	config 'bind("images/outer"; "/image"; "rbind ro") | bind("images/inner/dir"; "/part"; "rbind ro")'
	main 'cat /image/dir/file /part/file; stat -c %u:%g /image /image/owned'
	for POLICY in hardened persistent; do
		use_policy "$POLICY"
		rt run "$ID"
		expect_lines secret secret 0:0 12:34
	done
	own_policy '{"mounts": {"allow_types": ["overlay"]}}'
	config --arg lower "lowerdir=$WORK/images/inner:$WORK/images/empty" \
		'mount("overlay"; "overlay"; "/image"; $lower) | bind("images/inner/dir"; "/part"; "rbind ro")'
	rt run "$ID"
	expect_lines secret secret 0:0 12:34
}

@test "explain says that a mount which propagates in later is not idmapped" {
	use_policy hardened
	config 'bind("shared"; "/shared"; "rbind rslave")'
	rt explain --bundle .
	expect_in "$output" 'propagates into "/shared" later'
	rt create "$ID"
	rt explain "$ID"
	expect_in "$output" 'propagates into "/shared" later'
}

# bats test_tags=kernel
@test "in a user namespace before Linux 6.6, an image's directory can be removed or the start is refused" {
	export REDOUBT_WITHOUT=tmpfs-xattr
	mkdir -p rootfs/var/cache/app/dir
	: >rootfs/var/cache/app/dir/file
	chown -R 100000:200000 rootfs/var
	chown 100000:200000 rootfs
	config "$AS_DOCKER | userns"
	main 'rm -r /var/cache/app; mkdir /var/cache/app; ls /var/cache/app; grep -c "/var/cache tmpfs" /proc/mounts'
	use_policy hardened
	rt run "$ID"
	expect_lines 1
	use_policy ephemeral
	rt_fails 1 "needs Linux 6.6" run "$ID"
}

# bats test_tags=kernel
@test "a user namespace of the config's gets sysfs and mqueue for namespaces that the host made" {
	touch net ipc
	unshare --net="$WORK/net" --ipc="$WORK/ipc" ip link add seen type veth peer name other
	defer umount "$WORK/net" "$WORK/ipc"
	HOST_MOUNTS+=("$WORK/net" "$WORK/ipc")
	config --arg in "$WORK" 'userns | namespace("network"; $in + "/net") | namespace("ipc"; $in + "/ipc")'
	main 'ls /sys/class/net | grep -c seen; grep -c "^sysfs /sys sysfs ro" /proc/mounts; grep -c " /dev/mqueue " /proc/mounts'
	for POLICY in compat hardened; do
		use_policy "$POLICY"
		rt run "$ID"
		expect_lines 1 1 1
	done
}

# bats test_tags=kernel
@test "an overlay mounts with more layers than one option of fsconfig holds" {
	local lower='' layer
	for layer in {1..12}; do lower+=:$WORK/a-layer-with-a-long-name-$layer; done
	mkdir "$WORK"/a-layer-with-a-long-name-{1..12}
	echo deepest >a-layer-with-a-long-name-12/file
	config --arg lower "lowerdir=${lower#:}" 'mount("overlay"; "overlay"; "/mnt"; $lower + " nosuid")'
	run_script 'cat /mnt/file; grep -c " /mnt " /proc/mounts; grep -c " /mnt overlay ro,nosuid" /proc/mounts'
	expect_lines deepest 1 1
}

@test "binds work on a kernel that does not know nosymfollow" {
	export REDOUBT_WITHOUT=nosymfollow
	config 'bind("shared"; "/shared"; "bind ro")'
	run_script 'grep -c " /shared .* ro," /proc/mounts'
	config 'bind("shared"; "/shared"; "bind nosymfollow")'
	rt_fails 1 "invalid argument" run "$ID"
}

@test "an error names a mount by its index in the config, whatever is mounted inside the rootfs" {
	use_policy hardened
	host_mount --mkdir -t tmpfs tmpfs "$WORK/rootfs/inner"
	config 'bind("missing"; "/missing"; "bind")'
	rt_fails 1 "mounts[$(jq '.mounts | length - 1' config.json)]: bind" run "$ID"
}
