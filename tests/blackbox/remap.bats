#!/usr/bin/env bats
# Root remapped without the engine's knowing: ranges, owners, pods, and older kernels' paths, which
# REDOUBT_WITHOUT forces on newer ones.

load helpers
load lib/engine

host_uid() {
	local line
	read -r _ line _ <"/proc/$1/uid_map"
	echo "$line"
}

@test "each container has a range of its own, which is not used again at once" {
	use_policy hardened
	launch "$ID-a"
	local first second
	first=$(host_uid "$PID")
	expect_in "$(<"/proc/$PID/status")" $'Uid:\t'"$first"
	launch "$ID-b"
	second=$(host_uid "$PID")
	((first >= 0x70000000 && second >= first + 65536))
	rt delete --force "$ID-a"
	run_script 'id -u; stat -c %u:%g /bin/busybox / /dev /dev/null /dev/pts/ptmx /tmp | sort -u; cat /proc/self/uid_map'
	expect "${lines[0]} ${lines[1]}" "0 0:0"
	expect_match "${lines[2]}" '^ +0 +[0-9]{10} +65536$'
	expect_not_in "${lines[2]}" "$first"
}

@test "container root has no say over its own namespaces, and can make none, even without seccomp" {
	own_policy '{"extends": "hardened", "seccomp": {"profile": "none"}, "apparmor": "as-configured",
		"capabilities": {"allow": ["SYS_ADMIN", "NET_ADMIN"]}}'
	config 'caps("SYS_ADMIN NET_ADMIN")'
	run_script 'for try in "hostname x" "ip link set lo down" "mount -o remount,rw /" "unshare -U true" "unshare -m true"; do
		$try 2>/dev/null && echo "$try" || echo refused; done'
	expect_lines refused refused refused refused refused
}

@test "scratch space starts as the image has it, runs programs, and leaves the image alone" {
	use_policy hardened
	mkdir -p rootfs/var/log/app rootfs/run
	echo kept >rootfs/var/log/app/log
	chown -R 12:34 rootfs/var/log/app
	chmod 750 rootfs/var/log/app
	config 'caps("DAC_OVERRIDE") | .root.readonly = false | tmpfs("/new/point"; "")'
	run_script 'stat -c "%u:%g %a" /var/log/app; echo more >>/var/log/app/log; cat /var/log/app/log
		mv /var/log/app /var/log/moved; cp /bin/busybox /tmp/echo; /tmp/echo ran
		touch /run/a /var/tmp/a /var/cache/a; touch /etc/a 2>&1 | grep -c Read-only'
	expect_lines "12:34 750" kept more ran 1
	expect_file rootfs/var/log/app/log kept
	[[ ! -e rootfs/new && ! -e rootfs/run/a ]]
}

@test "a scratch path that is a link to the root does not make the root writable" {
	use_policy hardened
	rmdir rootfs/tmp
	ln -s / rootfs/tmp
	run_script 'touch /tmp/a /a 2>&1 | grep -c Read-only'
	expect_lines 2
}

@test "a recursive bind of the bundle shows the image, and no writable view of the root" {
	use_policy hardened
	mkdir bundle
	mv rootfs bundle
	ln -s bundle/rootfs rootfs
	config 'bind("bundle"; "/bundle"; "rbind")'
	run_script 'grep -c " /bundle" /proc/self/mountinfo; ls /bundle/rootfs/bin/busybox'
	expect_lines 1 /bundle/rootfs/bin/busybox
	own_policy '{"rootfs": "as-configured"}'
	rt run "$ID"
	expect_lines 1 /bundle/rootfs/bin/busybox
}

@test "a mount inside the rootfs stays visible, read-only" {
	use_policy hardened
	host_mount --mkdir -t tmpfs tmpfs "$WORK/rootfs/inner"
	echo seen >rootfs/inner/file
	run_script 'cat /inner/file; touch /inner/a 2>&1 | grep -c Read-only'
	expect_lines seen 1
	use_policy compat
	config '.annotations["redoubt.rootfs"] = "read-only"'
	rt run "$ID"
	expect_lines seen 1
}

# bats test_tags=kernel
@test "an engine's overlay is remapped as it is or through its layers" {
	local before
	use_policy ephemeral
	main 'cat /layer/2 /layer/120 /owned; stat -c %u:%g /owned /bin/busybox; ls /layer | wc -l; echo new >/tmp/new'
	engine_overlay 120
	before=$(ls -R store/upper)
	for REDOUBT_WITHOUT in "" overlay-idmap; do
		export REDOUBT_WITHOUT
		rt run "$ID"
		expect_lines 2 120 upper 12:34 0:0 119
	done
	expect "$(ls -R store/upper)" "$before"
	rt create "$ID"
	rt explain "$ID"
	expect_in "$output" "its layers are idmapped"
}

@test "lasting writes with a remap keep their ids on disk, and are refused where that cannot be" {
	use_policy persistent
	config '.root.readonly = false'
	run_script 'echo x >/written'
	expect "$(stat -c %u:%g rootfs/written)" 0:0
	host_mount --mkdir -t ramfs ramfs "$WORK/plain"
	config '.root = {path: "plain"}'
	rt_fails 1 "lasting writes" run "$ID"
}

@test "the containers of a pod share one range, which lasts as long as any of them" {
	use_policy hardened
	launch "$ID-pod"
	local range pod=$PID
	range=$(host_uid "$pod")
	config --arg ns "/proc/$pod/ns" 'namespace("ipc"; $ns + "/ipc") | namespace("network"; $ns + "/net")'
	launch "$ID-member"
	expect "$(host_uid "$PID")" "$range"
	config --arg ns "/proc/$pod/ns" 'namespace("pid"; $ns + "/pid")'
	run_script 'readlink /proc/1/exe'
	expect_lines /bin/probe
	main 'exec probe idle'
	rt delete --force "$ID-pod"
	[ -d "/run/redoubt.d/leases.v1/$range" ]

	# As CRI-O makes a pod: namespaces that are bound to files, with no process.
	touch ipc
	unshare --ipc="$WORK/ipc" true
	defer umount "$WORK/ipc"
	config --arg path "$WORK/ipc" 'namespace("ipc"; $path)'
	launch "$ID-one"
	pod=$(host_uid "$PID")
	launch "$ID-two"
	expect "$(host_uid "$PID")" "$pod"
	((pod != range))
	rt delete --force "$ID-member"
	[ ! -e "/run/redoubt.d/leases.v1/$range" ]
}

@test "ids above 65535 work, and keep their value on disk" {
	use_policy hardened
	chmod 777 shared
	config 'user(1000660000; 70000) | .process.user.additionalGids = [4096, 74096] | share'
	run_script 'id -u; id -G; touch /shared/mine /tmp/mine'
	expect_lines 1000660000 "70000 4096 74096"
	expect "$(stat -c %u:%g shared/mine)" 1000660000:70000
}

@test "a secret that cannot be idmapped is read through its fsGroup, or refused by name" {
	use_policy hardened
	export REDOUBT_WITHOUT=tmpfs-idmap
	host_mount --mkdir -t tmpfs tmpfs "$WORK/secret"
	mkdir secret/..1
	echo token >secret/..1/token
	chmod 440 secret/..1/token
	ln -s ..1 secret/..data
	ln -s ..data/token secret/token
	config 'user(1000; 1000) | .process.user.additionalGids = [2000] | bind("secret"; "/secret"; "rbind ro")'
	main 'cat /secret/token'
	rt_fails 1 'on "/secret"' run "$ID"
	expect_in "$stderr" "could not read token"
	capture "${RT[@]}" explain --bundle .
	expect_in "$status $output" "1 This config cannot run" "could not read token"
	chgrp -R 2000 secret
	rt explain --bundle .
	expect_in "$output" '"/secret" cannot be idmapped'
	rt run "$ID"
	expect_lines token
}

@test "ranges come from /etc/subuid and /etc/subgid, and an empty pool is an error" {
	use_policy hardened
	cp /etc/subuid /etc/subgid .
	defer cp "$WORK/subuid" "$WORK/subgid" /etc
	printf 'redoubt:5000000:65536\r\n' >>/etc/subuid
	rt_fails 1 "/etc/subgid has none" run "$ID"
	printf 'redoubt:6000000:65536' >>/etc/subgid
	launch
	expect_in "$(<"/proc/$PID/status")" $'Uid:\t5000000' $'Gid:\t6000000'
	rt_fails 1 "all 1 id ranges are leased" run "$ID-more"
	expect "$(wc -l <"/proc/$PID/uid_map")" 1
	rt delete --force "$ID"
	printf '\nredoubt-large:5000001:100000\n' | tee -a /etc/subuid >>/etc/subgid
	rt_fails 1 overlap run "$ID"
	sed -i s/5000001/7000000/ /etc/subuid /etc/subgid
	run_script 'tail -n 1 /proc/self/uid_map | xargs'
	expect_lines "65536 7000000 100000"
}

@test "a mount inside the rootfs is judged as a bind, and later mounts of the host's stay out" {
	use_policy hardened
	mkdir -p rootfs/mnt
	mount --bind /proc rootfs/mnt
	rt_fails 1 policy run "$ID"
	umount rootfs/mnt
	mkdir shared/later
	config 'bind("shared"; "/shared"; "rbind ro")'
	launch
	host_mount -t tmpfs tmpfs "$WORK/shared/later"
	exec_script 'touch /shared/later/a 2>&1 | grep -c Read-only'
	expect_lines 1
}

@test "the user namespace is charged to its own range, not to the host's root" {
	use_policy hardened
	launch
	rt exec "$ID" true
	# The owner, unlike any other user, may enter it.
	setpriv --reuid "$(host_uid "$PID")" nsenter --preserve-credentials --user=/dev/fd/5 true 5<"/proc/$PID/ns/user"
}
