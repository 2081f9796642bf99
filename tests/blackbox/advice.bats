#!/usr/bin/env bats
# Following a refusal's advice. Each row is refused, takes the policy file that the error ends
# with, and then uses the very thing that was refused.
# shellcheck disable=SC2016

load helpers

PLAIN=(BLOCK_SUSPEND CHECKPOINT_RESTORE DAC_READ_SEARCH IPC_LOCK IPC_OWNER LEASE LINUX_IMMUTABLE NET_ADMIN
	SYS_ADMIN SYS_NICE SYS_PTRACE SYS_TTY_CONFIG WAKE_ALARM)
OVER_THE_MACHINE=(AUDIT_CONTROL AUDIT_READ BPF MAC_ADMIN MAC_OVERRIDE PERFMON SYSLOG SYS_BOOT SYS_MODULE
	SYS_PACCT SYS_RAWIO SYS_RESOURCE SYS_TIME)

# take_advice POLICY ARG...: the runtime refuses ARG... under POLICY, and what it advises is in force.
take_advice() {
	use_policy "$1"
	rt_fails 1 "refuses" --log /dev/null "${@:2}"
	expect_in "$stderr" '--policy FILE): {"version":1,"extends":"'
	echo "{${stderr#*'--policy FILE): {'}" >"$WORK/advised.json"
	use_policy "$WORK/advised.json"
}

# follow POLICY... <<TABLE: each row is "FILTER => SCRIPT", and the script must succeed.
follow() {
	local row filters='' scripts=() configs index policy
	while read -r row; do
		filters+="(${row%% => *}), "
		scripts+=("${row#* => }")
	done
	filter_config --arg work "$WORK" "${filters%, }"
	mapfile -t configs <<<"$JSON"
	expect "${#configs[@]}" "${#scripts[@]}"
	for policy; do
		for index in "${!scripts[@]}"; do
			echo "${configs[index]}" >config.json
			main "${scripts[index]}"
			take_advice "$policy" run "$ID" </dev/null
			rt run "$ID" </dev/null
		done
	done
}

# use_capabilities POLICY NAME...: each does under its advice what it does under compat, and
# something else without the capability.
use_capabilities() {
	local names=("${@:2}") with without configs index
	cp "${PROBE%/*}/powers" rootfs/bin/
	install -m 0 -o 1234 /dev/null rootfs/closed
	install -m 644 -o 1234 /dev/null rootfs/anothers
	filter_config --arg names "${names[*]}" 'share | ($names | words) as $all
		| (args(["powers"] + $all) | caps("NET_RAW"), caps("NET_RAW " + $names)),
		  ($all[] as $name | args(["powers", $name]) | caps("NET_RAW " + $name))'
	mapfile -t configs <<<"$JSON"
	use_policy compat
	echo "${configs[0]}" >config.json
	rt run "$ID"
	without=("${lines[@]}")
	echo "${configs[1]}" >config.json
	rt run "$ID"
	with=("${lines[@]}")
	for index in "${!names[@]}"; do
		[ "${with[index]}" != "${without[index]}" ] || fail "this shows nothing: ${with[index]}"
		echo "${configs[index + 2]}" >config.json
		take_advice "$1" run "$ID"
		rt run "$ID"
		expect "$output" "${with[index]}"
	done
}

@test "advice: a capability does what it does under compat" {
	use_capabilities hardened "${PLAIN[@]}"
	use_capabilities untrusted "${PLAIN[@]}"
}

@test "advice: so does a capability over the whole machine" {
	require vm
	use_capabilities hardened "${OVER_THE_MACHINE[@]}"
}

# bats test_tags=kernel
@test "advice: it gets past AppArmor, and past a tmpfs that cannot be idmapped" {
	use_capabilities hardened SYS_ADMIN
	mkdir memory
	host_mount -t tmpfs -o mode=700 tmpfs "$WORK/memory"
	serve notify "$WORK/memory/socket"
	chmod 600 memory/socket
	follow hardened <<-'TABLE'
		bind("memory/socket"; "/tmp/socket"; "bind ro") => probe send /tmp/socket hello
	TABLE
	wait_until has_text memory/socket.out hello
}

@test "advice: the capability alone would not have done" {
	cp "${PROBE%/*}/powers" rootfs/bin/
	config 'args(["powers", "NET_ADMIN"]) | caps("NET_ADMIN NET_RAW")'
	own_policy '{"capabilities": {"allow": ["NET_ADMIN"]}}'
	rt run "$ID"
	expect "$output" "NET_ADMIN EPERM"
	rt explain
	expect_in "$output" 'CAP_NET_ADMIN can act only on namespaces that the container makes itself'
}

@test "advice: namespaces" {
	spawn sleeper.out sleep 600
	echo "$SPAWNED" >rootfs/sleeper
	hostname >rootfs/hostname
	readlink /proc/self/ns/cgroup >rootfs/cgroups
	cp "${PROBE%/*}/powers" rootfs/bin/
	local policy segment
	for policy in hardened untrusted; do
		segment=$(ipcmk --shmem 1 --mode 600)
		ln -sf "${segment##* }" rootfs/segment
		spawn mounts.out unshare --mount sh -c 'echo ready; exec sleep 600'
		wait_until has_text mounts.out ready
		ln -sfn "/proc/$SPAWNED/ns/mnt" mounts
		readlink "/proc/$SPAWNED/ns/mnt" >rootfs/mounts
		follow "$policy" <<-'TABLE'
			without_namespace("network") => port=$(($(id -u) ? 8080 : 80)); echo hello >/tmp/a; httpd -h /tmp -p 127.0.0.1:$port; wget -qO- 127.0.0.1:$port/a
			without_namespace("pid") => kill -0 $(cat /sleeper)
			without_namespace("ipc") => [ "$(powers SEGMENT)" = "SEGMENT ok" ]
			without_namespace("uts") | del(.hostname) => hostname | cmp - /hostname
			namespace("cgroup"; "/proc/1/ns/cgroup") => readlink /proc/self/ns/cgroup | cmp - /cgroups
			namespace("mount"; $work + "/mounts") => readlink /proc/self/ns/mnt | cmp - /mounts; touch /tmp/a
			userns | .linux.uidMappings[0].hostID = 0 => grep -Eq '^ +0 +0 ' /proc/self/uid_map
			userns | .linux.sysctl["user.max_user_namespaces"] = "9" => unshare -U true
		TABLE
	done
}

@test "advice: devices" {
	mkdir /dev/"$ID.d"
	defer rm -r /dev/"$ID.d"
	mknod -m 600 /dev/"$ID.d"/zero c 1 5
	ln -s /dev/"$ID.d" devices
	mknod -m 600 /dev/"$ID.d"/fuse c 10 229
	follow hardened untrusted <<-'TABLE'
		.linux.devices = [{path: "/dev/gpu", type: "c", major: 1, minor: 5, fileMode: 384}] => head -c 1 /dev/gpu >/dev/null
		bind("devices/fuse"; "/dev/fuse"; "bind") | .linux.resources.devices += [{allow: true, type: "c", major: 10, minor: 229, access: "rw"}] => exec 5<>/dev/fuse
		caps("MKNOD") | .linux.resources.devices += [{allow: true, type: "c", major: 10, minor: 229, access: "rwm"}] => mknod /dev/mine c 10 229; exec 5<>/dev/mine
		caps("MKNOD") | .linux.resources.devices += [{allow: true, access: "rwm"}] => mknod /dev/mine c 10 229; exec 5<>/dev/mine
		bind("devices"; "/mnt"; "rbind") => head -c 1 /mnt/zero >/dev/null
	TABLE
}

@test "advice: a network interface of the host" {
	local policy
	for policy in hardened untrusted; do
		ip link add "$ID" type veth peer name "${ID}p"
		follow "$policy" <<-TABLE
			.linux.netDevices = {"$ID": {name: "eth7"}} => ip link show eth7
		TABLE
		wait_until eval "! ip link show ${ID}p"
	done
}

@test "advice: binds and file systems" {
	mkdir -p lower/a lower/b /etc/"$ID"
	defer rm -r /etc/"$ID"
	ln -s /etc/"$ID" settings
	install -D -m 600 /dev/null /etc/ssh/ssh_host_"$ID"_key
	defer rm /etc/ssh/ssh_host_"$ID"_key
	ln -s /etc/ssh/ssh_host_"$ID"_key key
	install -m 600 /dev/null lower/a/secret
	serve notify "$WORK/socket"
	chmod 600 socket
	follow hardened untrusted <<-'TABLE'
		bind("/etc"; "/mnt"; "rbind ro") => cat /mnt/passwd >/dev/null
		bind("key"; "/tmp/key"; "bind ro") => cat /tmp/key
		bind("settings"; "/mnt"; "rbind") => echo x >>/mnt/file
		bind("socket"; "/tmp/socket"; "bind") => probe send /tmp/socket hello
		bind("/proc"; "/mnt"; "rbind ro") => cat /mnt/1/stat >/dev/null
		bind("/"; "/mnt"; "rbind ro") => cat /mnt/etc/passwd >/dev/null
		mount("ramfs"; "ramfs"; "/mnt"; "") => touch /mnt/a
		mount("overlay"; "overlay"; "/mnt"; "lowerdir=\($work)/lower/a:\($work)/lower/b") => cat /mnt/secret
		tmpfs("/mnt"; "") | tmpfs("/mnt"; "remount ro") => grep -q ' /mnt tmpfs ro' /proc/mounts
		mount("proc"; "proc"; "/mnt"; "") => cat /mnt/self/stat >/dev/null
		mount("sysfs"; "sysfs"; "/mnt"; "") => ls /mnt/class/net/lo >/dev/null
		bind("shared"; "/mnt"; "rbind rshared") => grep -q ' /mnt .* shared:' /proc/self/mountinfo; touch /mnt/$(id -u)
		.linux.rootfsPropagation = "shared" => grep -q ' / [^ ]* shared:' /proc/self/mountinfo
		.hooks.poststop = [{path: ($work + "/rootfs/bin/true")}] => true
	TABLE
}

@test "advice: limits, priorities and annotations" {
	follow hardened untrusted <<-'TABLE'
		.process.ioPriority = {class: "IOPRIO_CLASS_RT", priority: 4} => ionice | grep -q realtime
		.annotations["redoubt.rootfs"] = "as-configured" | .root.readonly = false => mkdir /tmp/$(id -u); grep -q ' / [^ ]* rw' /proc/mounts
		.annotations["org.systemd.property.IOWeight"] = "uint64 50" => true
	TABLE
	follow untrusted <<-'TABLE'
		limits({memory: {limit: 400000000}}) => probe allocate 300
		limits({memory: {limit: -1}}) => probe allocate 300
		limits({cpu: {quota: 123456, period: 100000}}) => grep -qs 123456 /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us
		.process.scheduler = {policy: "SCHED_OTHER", nice: -3} => [ "$(cut -d ' ' -f 19 /proc/self/stat)" = -3 ]
		.linux.sysctl["net.ipv4.conf.all.route_localnet"] = "1" => grep -q 1 /proc/sys/net/ipv4/conf/all/route_localnet
		userns | .linux.uidMappings[0].size = 1 | .linux.gidMappings[0].size = 1 | del(.mounts[2].options[-1]) => [ "$(id -u)" = 0 ]
	TABLE
	echo '{"memory": {"default": "max", "no_swap": true}}' >no-swap.json
	echo '{"network": {"filter": true, "allow": ["192.0.2.1"]}}' >filtered.json
	echo '{"network": {"filter": true, "allow_hosts": ["example.org"]}}' >hosts.json
	follow "$WORK"/{no-swap,hosts}.json <<<'. => probe allocate 1'
	follow "$WORK/filtered.json" <<<'.linux.sysctl["net.ipv4.conf.all.route_localnet"] = "1" => true'
}

@test "advice: real-time scheduling and files of cgroup v2" {
	require vm
	follow hardened untrusted <<-'TABLE'
		.process.scheduler = {policy: "SCHED_FIFO", priority: 1} => [ "$(cut -d ' ' -f 41 /proc/self/stat)" = 1 ]
		rlimit("RLIMIT_RTPRIO"; 9; 9) => [ "$(ulimit -r)" = 9 ]
		limits({unified: {"cgroup.pressure": "0"}}) => grep -q 0 /sys/fs/cgroup/cgroup.pressure
	TABLE
}

@test "advice: a seccomp listener" {
	serve agent "$WORK/agent"
	follow hardened untrusted <<-'TABLE'
		seccomp([{names: ["getsid"], action: "SCMP_ACT_NOTIFY"}]) | .linux.seccomp.listenerPath = $work + "/agent" => [ "$(probe call getsid)" = ENOMEDIUM ]
	TABLE
}

@test "advice: a host without AppArmor" {
	[ ! -e /sys/kernel/security/apparmor/.replace ] || skip "needs a kernel without AppArmor"
	echo '{"apparmor": "required"}' >strict.json
	follow "$WORK/strict.json" <<<'. => true'
}

@test "advice: one error tells of every refusal, and one file lifts them all and keeps the parent's lists" {
	cp "${PROBE%/*}/powers" rootfs/bin/
	echo '{"devices": {"allow": ["c 1:7"]}, "seccomp": {"allow": ["keyctl"]}}' >mine.json
	config 'caps("NET_ADMIN NET_RAW") | without_namespace("uts") | del(.hostname) | bind("/etc"; "/mnt"; "rbind ro")
		| .linux.devices = [{path: "/dev/a", type: "c", major: 1, minor: 7}, {path: "/dev/b", type: "c", major: 1, minor: 5}]'
	main 'powers NET_ADMIN; cat /mnt/passwd >/dev/null; head -qc 1 /dev/a /dev/b >/dev/null; probe keyring >/dev/null'
	take_advice "$WORK/mine.json" run "$ID"
	expect_in "$stderr" CAP_NET_ADMIN "uts namespace" '"/dev/b"' '"/etc"' '"remap": false'
	rt run "$ID"
	expect "$output" "NET_ADMIN ok"
}

@test "advice: for exec and update, it is the policy of a new container" {
	echo '{"extends": "untrusted", "deadline": "none"}' >patient.json
	use_policy "$WORK/patient.json"
	launch
	take_advice compat update --memory 300m "$ID"
	rt delete --force "$ID"
	launch
	rt update --memory 300m "$ID"
	expect_limits memory=314572800
	rt_fails 255 '"remap":false' --log /dev/null exec --cap CAP_SYS_NICE "$ID" true
}

@test "advice: a volume that cannot be idmapped works read-only, or with either policy that it names" {
	mkdir volume
	host_mount -t ramfs -o mode=777 ramfs "$WORK/volume"
	main 'touch /mnt/$(id -u)'
	config 'bind("volume"; "/mnt"; "bind") | user(1000; 1000)'
	use_policy hardened
	rt_fails 1 '"keep_ids": true' run "$ID"
	expect_in "${stderr//\\/}" '"remap": false' "bind it read-only"
	local way
	for way in '"keep_ids": true' '"remap": false'; do
		own_policy "{$way}"
		rt run "$ID"
		expect "$(stat -c %u volume/1000)" 1000
		rm volume/1000
	done
	use_policy hardened
	config 'bind("volume"; "/mnt"; "bind ro")'
	run_script 'ls /mnt'
}

@test "advice: where no policy would do, none is offered, and the words say what would" {
	use_policy hardened
	local filter words
	while IFS='|' read -r words filter; do
		config "$filter"
		rt_fails 1 "$words" run "$ID" </dev/null
		expect_not_in "$stderr" extends
	done <<-END
		use the runtime redoubt-compat|caps("${PLAIN[*]} ${OVER_THE_MACHINE[*]}")
		correct "CAP_NET_ADMN"|caps("NET_ADMN")
		correct it or remove it|.annotations["redoubt.dedline"] = "1s"
		remove the annotation redoubt.memory.max|.annotations["redoubt.memory.max"] = "9m" | limits({memory: {limit: 99999999}})
		write a plain number|limits({unified: {"pids.max": "0x10"}})
	END
}

@test "advice: a name of the workload's stays text, and many refusals still give one short line" {
	local name=$'a"\\\n\e[31m,"remap":false'
	mkdir -p "/etc/$ID/$name"
	defer rm -r /etc/"$ID"
	config --arg path "/etc/$ID/$name" 'bind($path; "/mnt"; "rbind")'
	main 'touch /mnt/file'
	take_advice hardened run "$ID"
	expect_not_in "$stderr" $'\e'
	expect_not_in "$stderr" $'\n'
	rt run "$ID"
	[ -e "/etc/$ID/$name/file" ]
	config '.linux.devices = [range(2000) | {path: "/dev/d\(.)", type: "c", major: 240, minor: .}]'
	use_policy hardened
	rt_fails 1 ' more. "redoubt explain" has the rest' --log /dev/null run "$ID"
	((${#stderr} < 2048))
}
