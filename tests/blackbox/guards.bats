#!/usr/bin/env bats
# The guards on real mounts, cgroups and namespaces. Every secret and socket is a mock, and what is
# made in /etc, /run and /var lies in the box's own throwaway layers.

load helpers
load lib/rootless

MIB=1048576

# A user whose home is in the bundle.
mock_user() {
	cp -p /etc/passwd passwd.before
	defer cp -p "$WORK/passwd.before" /etc/passwd
	echo "mock:x:4711:4711::$WORK/home:/bin/sh" >>/etc/passwd
	mkdir -p home/{.ssh,.aws,.cache,.m2,project}
	touch home/{.bashrc,.netrc,.ssh/id_ed25519}
}

@test "a home's credentials and start-up files are refused, and its projects and caches pass" {
	use_policy hardened
	mock_user
	expect_refusals <<-'TABLE'
		bind("home"; "/mnt"; "rbind ro") => bind only the part that is needed
		bind("home/.ssh/id_ed25519"; "/mnt/key"; "bind ro") => /home/.ssh;
		bind("home/.aws"; "/mnt"; "rbind ro") => /home/.aws;
		bind("home/.bashrc"; "/mnt/rc"; "bind") => /home/.*;
		bind("home/.netrc"; "/mnt/rc"; "bind ro") => /home/.*;
		.root.path = "home" => refuses the rootfs
	TABLE
	config 'bind("home/project"; "/mnt/a"; "rbind") | bind("home/.cache"; "/mnt/b"; "rbind")
		| bind("home/.m2"; "/mnt/c"; "rbind")'
	run_script 'touch /mnt/a/new /mnt/b/new /mnt/c/new'
	ls home/{project,.cache,.m2}/new
}

@test "a home that a link or a mount puts into /home is guarded where it really is" {
	use_policy hardened
	[[ $WORK$REDOUBT$HERE != */home/* ]] || skip "the tests lie in /home"
	mkdir -p homes/mounted linked/{.ssh,project} disk/.aws
	ln -s "$WORK/linked" homes/linked
	host_mount --bind --make-private "$WORK/homes" /home
	host_mount --bind "$WORK/disk" /home/mounted
	expect_refusals <<-'TABLE'
		bind("linked/.ssh"; "/mnt"; "rbind ro") => /linked/.ssh;
		bind("disk/.aws"; "/mnt"; "rbind ro") => /home/mounted/.aws;
	TABLE
	config 'bind("linked/project"; "/mnt"; "rbind")'
	run_script true
}

# The directory service is injected: a stand-in for getent knows one user.
@test "so is a home that only a directory service knows, and what holds it" {
	use_policy hardened
	mkdir -p nfs/homes/remote/{.ssh,project} nfs/data
	chown -R 4712 nfs/homes/remote nfs/data
	printf '#!/bin/sh\n[ "$*" = "passwd 4712" ] && echo remote:*:4712:4712::%s:/bin/sh\n' \
		"$WORK/nfs/homes/remote" | install /dev/stdin getent
	echo 'passwd: files sss # and LDAP behind it' >nsswitch.conf
	host_mount --bind getent /usr/bin/getent
	host_mount --bind nsswitch.conf /etc/nsswitch.conf
	expect_refusals <<-'TABLE'
		bind("nfs/homes/remote"; "/mnt"; "rbind ro") => which is the host's
		bind("nfs/homes/remote/.ssh"; "/mnt"; "rbind ro") => /remote/.ssh;
		bind("nfs"; "/mnt"; "rbind ro") => which contains the host's
	TABLE
	config 'bind("nfs/homes/remote/project"; "/mnt/a"; "rbind") | bind("nfs/data"; "/mnt/b"; "rbind")'
	run_script true
}

@test "the state of an engine that was moved and is idle is known by its layout" {
	local id=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
	use_policy hardened
	mkdir -p disk/docker/{containers/$id,volumes/{named,$id}/_data} other/io.containerd.content.v1.content \
		cache/{sha256/$id,containers/web,volumes/web/_data}
	expect_refusals <<-'TABLE'
		bind("disk"; "/mnt"; "rbind ro") => which contains the host's
		bind("disk/docker/containers"; "/mnt"; "rbind ro") => /disk/docker/containers
		bind("disk/docker/volumes"; "/mnt"; "rbind ro") => /disk/docker/volumes
		bind("other"; "/mnt"; "rbind ro") => which is the host's
	TABLE
	config 'bind("disk/docker/volumes/named/_data"; "/mnt/a"; "rbind") | bind("cache"; "/mnt/b"; "rbind")'
	run_script true
}

@test "a secret is refused through a link or another mount, and one named key passes" {
	use_policy hardened
	[ ! -e /etc/kubernetes ] || skip "this host has an /etc/kubernetes"
	mkdir -p /etc/kubernetes/pki /etc/ssl/private alias etc elsewhere
	defer rm -r /etc/kubernetes "/etc/ssl/private/$ID.key"
	echo mock >"/etc/ssl/private/$ID.key"
	ln -s /etc/kubernetes link
	ln -s "$WORK/elsewhere" /etc/kubernetes/moved
	host_mount --bind /etc "$WORK/etc"
	host_mount --bind /etc/kubernetes/pki "$WORK/alias"
	expect_refusals <<-'TABLE'
		bind("link"; "/mnt"; "bind ro") => is the host's /etc/kubernetes
		bind("alias"; "/mnt"; "bind ro") => is part of the host's /etc/kubernetes
		bind("/etc/kubernetes/moved"; "/mnt"; "bind ro") => is part of the host's /etc/kubernetes
		.root.path = "etc" => which is the host's /etc;
		bind("/etc/ssl/private"; "/mnt"; "bind ro") => is the host's /etc/ssl/private
	TABLE
	config --arg key "/etc/ssl/private/$ID.key" 'bind($key; "/mnt/key"; "bind ro")'
	run_script 'cat /mnt/key'
	expect "$output" mock
}

@test "a control socket is found in a mount below the source, and a database's socket works" {
	use_policy hardened
	mkdir -p tree/run database
	host_mount -t tmpfs tmpfs "$WORK/tree/run"
	(cd tree/run && python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("docker.sock")')
	config 'bind("tree"; "/mnt"; "rbind ro")'
	rt_fails 1 "holds the socket run/docker.sock" create "$ID"
	serve notify "$WORK/database/.s.PGSQL.5432"
	config 'bind("database"; "/mnt/a"; "rbind") | bind("database/.s.PGSQL.5432"; "/mnt/b"; "bind")'
	run_script 'probe send /mnt/a/.s.PGSQL.5432 first; probe send /mnt/b second'
	wait_until has_text "$WORK/database/.s.PGSQL.5432.out" second
}

@test "a job store is refused wherever it was moved, and an application's own store passes" {
	use_policy hardened
	mkdir -p disk/{jobs,app}/store alias
	touch disk/{jobs,app}/store/jobs.db
	chown -R $((0x7fff0000)) disk/jobs/store
	host_mount --bind "$WORK/disk/jobs/store" "$WORK/alias"
	expect_refusals <<-'TABLE'
		bind("disk"; "/mnt"; "rbind ro") => holds the job store jobs/store
		bind("disk/jobs"; "/mnt"; "rbind") => holds the job store store
		bind("disk/jobs/store/jobs.db"; "/mnt/db"; "bind ro") => is part of the job store
		bind("alias"; "/mnt"; "bind ro") => is part of the job store
	TABLE
	config 'bind("disk/app"; "/mnt"; "rbind") | caps("CHOWN")'
	run_script "chown $((0x7fff0000)) /mnt/store 2>/dev/null || echo refused"
	expect_lines refused
}

@test "a job store that lies too deep to be found is shut to the container's root" {
	use_policy hardened
	mkdir -p disk/{1..70} disk/z/jobs/store
	echo secret >disk/z/jobs/store/jobs.db
	chown -R $((0x7fff0000)):$((0x7fff0000)) disk/z/jobs/store
	chmod 700 disk/z/jobs/store
	config 'bind("disk"; "/mnt"; "rbind") | caps("CHOWN DAC_OVERRIDE FOWNER")'
	run_script 'cd /mnt/z/jobs; chown 0 store || chmod 777 store || cat store/jobs.db || echo shut'
	expect_lines shut
}

@test "a control socket is found below /usr/local/var" {
	use_policy hardened
	[ ! -e /usr/local/var ] || skip "this host has a /usr/local/var"
	mkdir -p /usr/local/var/run
	defer rm -r /usr/local/var
	python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("/usr/local/var/run/docker.sock")'
	expect_refusals <<-'TABLE'
		bind("/usr/local/var"; "/mnt"; "rbind ro") => holds the socket run/docker.sock
		bind("/usr/local"; "/mnt"; "rbind ro") => holds the socket var/run/docker.sock
	TABLE
}

@test "and in a part of /etc" {
	use_policy hardened
	mkdir "/etc/$ID"
	defer rm -r "/etc/$ID"
	python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])' "/etc/$ID/docker.sock"
	expect_refusals <<<"bind(\"/etc/$ID\"; \"/mnt\"; \"rbind ro\") => holds the socket docker.sock"
}

@test "the audit log cannot be emptied through a bind" {
	use_policy hardened
	config 'bind("shared"; "/mnt"; "rbind")'
	rt_fails 1 "is writable and reaches redoubt's audit log" --audit-log "$WORK/shared/audit" create "$ID"
}

# bats test_tags=kernel
@test "hardened bounds memory and swap, also against -1 and through updates" {
	local kib half
	read -r _ kib _ </proc/meminfo
	half=$((kib >> 11 << 20))
	use_policy hardened
	launch "$ID-plain"
	expect_limits memory=$half swap=$((2 * half))
	config 'limits({memory: {limit: -1, swap: -1}})'
	launch
	expect_limits memory=$half swap=$((2 * half))
	rt update --memory 64m "$ID"
	expect_limits memory=$((64 * MIB)) swap=$((128 * MIB))
	rt update --memory 200m "$ID"
	expect_limits memory=$((200 * MIB)) swap=$((400 * MIB))
	rt update --memory -1 "$ID"
	expect_limits memory=$half swap=$((2 * half))
}

@test "untrusted caps a tmpfs, writes no core file, and is as killable as any process" {
	own_policy '{"extends": "untrusted", "deadline": "none", "scratch": {"size": "2m"}}'
	config 'tmpfs("/mnt"; "mode=1777") | rlimit("RLIMIT_CORE"; 1000000; 1000000)
		| .process.oomScoreAdj = -1000'
	run_script 'head -c 3000000 /dev/zero 2>/dev/null >/mnt/a || wc -c </mnt/a
		ulimit -Hc; cat /proc/self/oom_score_adj'
	expect_lines $((2 * MIB)) 0 0
}

# As CRI-O does for a pod without a pause container.
pin_namespaces() {
	local type
	mkdir pins
	host_mount --make-private -t tmpfs tmpfs "$WORK/pins"
	touch pins/{net,ipc,uts}
	unshare --net=pins/net --ipc=pins/ipc --uts=pins/uts true
	for type in net ipc uts; do defer umount --lazy "$WORK/pins/$type"; done
	config --arg pins "$WORK/pins" 'namespace("network"; $pins + "/net") | namespace("ipc"; $pins + "/ipc")
		| namespace("uts"; $pins + "/uts") | user(1000; 1000) | caps("")'
}

@test "in a pod whose namespaces are pinned by path, low ports and ping work unless it chose otherwise" {
	local script='cat /proc/sys/net/ipv4/ip_unprivileged_port_start; probe call socket,2,2,1'
	use_policy hardened
	pin_namespaces
	run_script "$script"
	expect_lines 0 ok
	# With another lease, as after a restart.
	cp config.json pod.json
	config .
	main 'exec probe idle'
	launch "$ID-other"
	cp pod.json config.json
	run_script "$script"
	expect_lines 0 ok
	nsenter --net=pins/net unshare --mount sh -ec 'mount -t proc proc /mnt; cd /mnt/sys/net/ipv4
		echo 500 >ip_unprivileged_port_start; echo 5 5 >ping_group_range'
	run_script "$script"
	expect_lines 500 EACCES
}

@test "without root, a policy with the traffic filter runs only where there is nothing but loopback" {
	own_policy '{"extends": "compat", "network": {"filter": true}}'
	become_nobody
	config 'namespace("network") | args(["echo", "ran"]) | .process.terminal = false'
	rt run "$ID"
	expect "$output" ran
	rt create --pid-file "$WORK/pid" "$ID"
	LOG=$CAPTURED.out
	nsenter --net --target "$(<pid)" ip link add mock0 type veth peer name mock1
	rt_fails 1 "run with --network none" start "$ID"
	expect_file "$LOG" ""
}

@test "each CPU's thermal_throttle is masked, on a host that is made to seem to have them" {
	local cpus=/sys/devices/system/cpu
	use_policy hardened
	mkdir -p cpus/cpu{0,1}/thermal_throttle
	touch cpus/cpu{0,1}/thermal_throttle/count
	cp -r cpus inside
	cp $cpus/{online,possible} cpus
	host_mount --bind "$WORK/cpus" $cpus
	config --arg cpus $cpus 'bind("inside"; $cpus; "bind ro")'
	run_script "find $cpus -name count -o -name thermal_throttle | wc -l"
	expect "$output" 2
}

@test "a mask that is named twice is mounted once, and a device's path may end in a slash" {
	mkdir rootfs/secrets
	config '.linux.maskedPaths += ["/secrets", "/secrets/", "//secrets"]
		| .linux.devices = [{path: "/dev/extra/", type: "c", major: 1, minor: 3}]'
	run_script 'grep -c " /secrets " /proc/mounts; test -c /dev/extra'
	expect "$output" 1
}

@test "a rootless container whose traffic cannot be filtered is ended when it gains an interface" {
	become_nobody
	own_policy '{"extends": "compat", "network": {"filter": true}}'
	RT=("${NOBODY[@]}" "$WORK/redoubt" "${RT[@]:1}")
	config '.process.terminal = false | args(["probe", "idle"])'
	launch
	ip link add "${ID}a" type veth peer name eth0 netns "$PID"
	wait_until gone "$PID"
	rt explain "$ID"
	expect_in "$output" network.filter
}
