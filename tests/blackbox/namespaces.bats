#!/usr/bin/env bats
# Namespaces, new and joined, and the settings that live in them.

load helpers

@test "each listed namespace is new, with the config's names and a working loopback" {
	local type
	while next_policy; do
		config 'namespace("cgroup") | namespace("time") | .hostname = "host" | .domainname = "domain"'
		main 'cat /proc/sys/kernel/hostname /proc/sys/kernel/domainname /sys/class/net/lo/flags
			cut -d: -f3 /proc/self/cgroup | uniq; exec probe idle'
		launch
		expect_file "$LOG" $'host\ndomain\n0x9\n/\nready'
		for type in cgroup ipc mnt net pid time uts; do
			[ ! "/proc/$PID/ns/$type" -ef "/proc/self/ns/$type" ] || fail "$type is shared"
		done
	done
}

@test "a bind from /proc/self shows the container's network namespace, not the caller's" {
	config '.mounts += [{destination: "/tmp/net", source: "/proc/self/ns/net", options: ["bind"]}]'
	run_script '[ /tmp/net -ef /proc/self/ns/net ]'
	expect "$status" 0
}

@test "a namespace that is not listed is the caller's" {
	local type
	config '.linux.namespaces = [{type: "mount"}] | del(.hostname)'
	launch
	for type in cgroup ipc net pid time user uts; do
		[ "/proc/$PID/ns/$type" -ef "/proc/self/ns/$type" ] || fail "$type is new"
	done
}

@test "a second container joins the first one's namespaces, as in a pod" {
	local first type
	while next_policy; do
		launch
		first=$PID
		config --arg ns "/proc/$first/ns" 'del(.hostname) | namespace("network"; $ns + "/net")
			| namespace("ipc"; $ns + "/ipc") | namespace("uts"; $ns + "/uts")
			| namespace("pid"; $ns + "/pid")'
		main 'kill -USR1 1; exec probe idle'
		local first_log=$LOG
		launch "$ID-b"
		for type in net ipc uts pid; do
			[ "/proc/$PID/ns/$type" -ef "/proc/$first/ns/$type" ] || fail "$type differs"
		done
		wait_until has_text "$first_log" "got USR1"
		rt delete --force "$ID-b"
		expect_state running
	done
}

@test "a network namespace made beforehand is joined through its bind mount" {
	while next_policy; do
		: >netns
		unshare --net=netns ip link add inside0 type veth peer name inside1
		defer umount "$WORK/netns"
		config --arg path "$WORK/netns" 'namespace("network"; $path)'
		run_script 'ls /sys/class/net'
		expect_in "$output" inside0 inside1
	done
}

@test "a namespace path that is missing or of the wrong kind is refused" {
	expect_refusals <<-'EOF'
		namespace("network"; "/no/such/file") => /no/such/file
		namespace("network"; "/proc/self/ns/ipc") => namespace
		namespace("ipc"; "/dev/null") => namespace
	EOF
}

@test "a user namespace has the config's maps, and can be joined with its time namespace" {
	local show='cat /proc/self/uid_map /proc/self/gid_map /proc/self/timens_offsets | xargs'
	local wanted="0 100000 1000 1000 300000 10 0 200000 65536 monotonic 7000 5 boottime 9000 0"
	while next_policy; do
		config 'userns | .linux.uidMappings = id_map(0; 100000; 1000) + id_map(1000; 300000; 10)
			| user(1001; 7) | namespace("time")
			| .linux.timeOffsets = {monotonic: {secs: 7000, nanosecs: 5}, boottime: {secs: 9000}}'
		main "$show; exec probe idle"
		launch
		expect_file "$LOG" "$wanted"$'\nready'
		slurp output "/proc/$PID/status"
		expect_in "$output" $'Uid:\t300001\t' $'Gid:\t200007\t'
		exec_script "$show"
		expect_lines "$wanted"

		config --arg ns "/proc/$PID/ns" 'namespace("user"; $ns + "/user") | namespace("time"; $ns + "/time")'
		main "$show"
		rt run "$ID-b"
		expect_lines "$wanted"
	done
}

@test "a user namespace gets its devices, and binds from where its root cannot reach" {
	while next_policy; do
		mkdir -p private/inner
		echo secret >private/inner/file
		chmod 700 private
		config 'userns | bind("private/inner"; "/mnt"; "bind ro")'
		run_script 'id -u; cat /mnt/file; echo >/dev/null; head -c 3 /dev/zero | wc -c; touch /dev/shm/x'
		expect_lines 0 secret 3
	done
}

@test "time offsets move the clocks" {
	while next_policy; do
		config 'namespace("time") | .linux.timeOffsets = {boottime: {secs: 1000000000}}'
		run_script 'cat /proc/uptime'
		[ "${output%%.*}" -ge 1000000000 ]
	done
}

@test "sysctls are set in the container's namespaces and not the caller's" {
	local before
	slurp before /proc/sys/net/ipv4/ip_default_ttl
	while next_policy; do
		config '.linux.sysctl = {"net.ipv4.ip_default_ttl": "33", "kernel.msgmax": "4321",
			"net/ipv4/ip_local_port_range": "40000 40100", "fs.mqueue.msg_max": "21"}'
		run_script 'cd /proc/sys
			cat net/ipv4/ip_default_ttl kernel/msgmax net/ipv4/ip_local_port_range fs/mqueue/msg_max'
		expect_lines 33 4321 $'40000\t40100' 21
		expect_file /proc/sys/net/ipv4/ip_default_ttl "$before"
	done
}

# The keys name nothing that exists, or belong to the box's own namespaces, in case a guard fails.
@test "a setting for a namespace that the container does not own is refused" {
	expect_refusals <<-'EOF'
		.linux.sysctl = {"vm.no_such_key": "1"} => not in a separate kernel namespace
		.linux.sysctl = {"net/../vm/no_such_key": "1"} => sysctl
		without_namespace("network") | .linux.sysctl = {"net.ipv4.ip_default_ttl": "33"} => network namespace
		namespace("network"; "/proc/self/ns/net") | .linux.sysctl = {"net.ipv4.ip_default_ttl": "33"} => network namespace
		without_namespace("ipc") | .linux.sysctl = {"kernel.msgmax": "4321"} => ipc namespace
		without_namespace("uts") => hostname
		without_namespace("uts") | del(.hostname) | .domainname = "domain" => domainname
		.linux.timeOffsets = {boottime: {secs: 1}} => time namespace
		namespace("user") => user namespace
		without_namespace("network") | .linux.netDevices = {nope0: {}} => namespace
	EOF
}

@test "netDevices moves a link in, renamed and up, with its MTU and global addresses" {
	while next_policy; do
		link=$POLICY
		ip -batch - <<-EOF
			link add "$link" mtu 1400 type veth peer name "$link-peer"
			address add 192.0.2.7/24 dev $link
		EOF
		[ "$link" = compat ] || own_policy '{"extends": "hardened", "devices": {"allow_network": ["hardened", "nope0"]}}'
		config --arg link "$link" '.linux.netDevices[$link] = {name: "inside0"}'
		run_script 'ip address show dev inside0'
		expect_in "$output" ,UP "mtu 1400" "inet 192.0.2.7/24"
		[ ! -e "/sys/class/net/$link" ]
	done
	expect_refusals <<<'.linux.netDevices = {nope0: {}} => nope0'
}
