#!/usr/bin/env bats
# A container is saved and brought back: its memory, files, streams and confinement.

load helpers

@test "the host's cgroup2 keeps its options, and a container its own cgroups" {
	require vm
	mount -o remount,nsdelegate /sys/fs/cgroup
	begin '(.mounts[] | select(.type == "cgroup") | .options) -= ["ro"]'
	ask 'mkdir /sys/fs/cgroup/inner; sleep 9999 & echo $! >/sys/fs/cgroup/inner/cgroup.procs'
	rt checkpoint "$ID"
	expect_in "$(findmnt --output FS-OPTIONS /sys/fs/cgroup)" nsdelegate
	resume
	expect_in "$(findmnt --output FS-OPTIONS /sys/fs/cgroup)" nsdelegate
	ask 'cat /proc/$!/cgroup'
	expect_lines 0::/inner
}

@test "a container goes on where it was, round after round, and exec joins it" {
	while next_kind compat unmapped hardened; do
		begin
		for _ in 1 2; do
			rt checkpoint "$ID"
			wait_until gone "$PID"
			expect_nothing_left
			resume
			expect_state running
			expect_same_shell
			exec_script 'for kind in pid mnt net ipc uts user time; do
				[ "$(readlink /proc/1/ns/$kind)" = "$(readlink /proc/self/ns/$kind)" ] || echo "$kind"
			done; cat /sys/class/net/lo/flags'
			expect_lines 0x9
		done
		ls checkpoint/{inventory.img,descriptors.json,dump.log,restore.log}
	done
}

# Leaves out the differences that docs/checkpoint.md names, and the order of the mounts.
layers() {
	ask "$(<"$BATS_TEST_DIRNAME/../reliability/layers.sh")"
	expect_in "$output" "pid 1 in /" end
	output=$(sed -E "/ns.time.* is the host's/d; s|^(/dev/pts [^ ]+) 65534:65534|\1 0:0|" <<<"$output" | sort)
}

@test "every layer is as it was, under a new lease" {
	local before range user=0
	! has_sys_resource || user=7
	while next_kind compat hardened persistent ephemeral untrusted; do
		begin '.process.env += ["HOST_NAMESPACES='"$(stat -L -c %i /proc/self/ns/* | xargs)"'"]
			| .process.oomScoreAdj = 900
			| .process.user = {uid: '$user', gid: '$user', additionalGids: [9], umask: 63}
			| .linux.sysctl["net.ipv4.ip_unprivileged_port_start"] = "77"
			| limits({pids: {limit: 50}, memory: {limit: 134217728}, cpu: {quota: 50000, period: 100000}})
			| seccomp([{names: ["chroot"], action: "SCMP_ACT_ERRNO"}])'
		layers
		before=$output
		expect_in "$before" $'Seccomp:\t2' "pids.max 50" "port_start 77"
		[ "$POLICY" = compat ] || expect_in "$before" "uid_map 0 remapped" "max_user_namespaces 0"
		range=$(cat "/proc/$PID/uid_map" "/proc/$PID/attr/current" 2>/dev/null) || true

		rt checkpoint "$ID"
		resume
		layers
		diff <(echo "$before") - <<<"$output"
		[ "$POLICY" = compat ] || expect_not_in "$range" "$(head -1 "/proc/$PID/uid_map")"
		! have vm || expect_in "$range" "$(<"/proc/$PID/attr/current")"
	done
}

# CRIU makes a directory in /tmp for a moment, which changes its time.
@test "scratch space and tmpfs come back, with what was deleted, and a volume is left alone" {
	local look='for top in /tmp /run /var/log /var/cache /dev/shm /mnt; do
		find $top ! -path /tmp | sort | xargs stat -c "%n %F %a %u:%g %Y"; done; stat -c %h /tmp/a; cat /tmp/a /var/log/changed /mnt/t'
	local before
	while next_kind unmapped hardened ephemeral; do
		mkdir -p rootfs/var/{log/{kept,doomed},cache/moved}
		echo image | tee rootfs/var/log/{changed,gone,kept/file,doomed/file} >rootfs/var/cache/moved/file
		truncate --size 20M rootfs/var/log/kept/large
		begin 'tmpfs("/mnt"; "") | caps("CHOWN FOWNER DAC_OVERRIDE")'
		ask 'echo mine >/tmp/a; ln /tmp/a /tmp/b; chown 12:34 /tmp/a; ln -s /etc/passwd /tmp/link
			mkfifo /run/fifo; mkdir -m 700 "/tmp/$(printf "odd\377")"; echo x >/dev/shm/s; echo t >/mnt/t
			echo more >>/var/log/changed; rm -r /var/log/gone /var/log/doomed
			mv /var/cache/moved /var/cache/there; echo early >/shared/volume
			echo unlinked >/var/tmp/open; exec 7</var/tmp/open; rm /var/tmp/open'
		expect "$output" ""
		ask "$look"
		before=$output

		rt checkpoint "$ID"
		expect "$(find checkpoint -name large)" ""
		echo late >shared/volume
		resume
		ask "$look"
		diff <(echo "$before") - <<<"$output"
		ask 'cat /shared/volume /var/cache/there/file - <&7'
		expect_lines late image unlinked
		expect_file rootfs/var/log/gone image
	done
}

@test "binds keep their flags, and go on receiving the host's mounts" {
	mkdir -p volume/{part,late}
	begin 'bind("volume"; "/mnt"; "bind ro") | bind("volume"; "/home"; "bind ro") | bind("volume/part"; "/root"; "bind ro")'
	rt checkpoint "$ID"
	resume
	host_mount -t tmpfs tmpfs "$WORK/volume/late"
	echo arrived >volume/late/file
	ask 'touch /mnt/new /home/new /root/new 2>&1 | grep -c Read-only; cat /mnt/late/file'
	expect_lines 3 arrived
}

@test "an ephemeral root keeps its changes, and the image's files are not copied" {
	need_remap
	keyed ephemeral
	begin '.root.readonly = false'
	ask 'echo new >/etc/new; rm /bin/probe; mkdir /opt'
	expect "$output" ""
	rt checkpoint "$ID"
	expect "$(find checkpoint/redoubt-files -name busybox)" ""
	resume
	ask 'cat /etc/new; ls -d /opt /bin/probe 2>&1'
	expect_lines new "ls: /bin/probe: No such file or directory" /opt
}

@test "a restored container has what was left of its deadline, and dies with its keeper" {
	local keeper
	keyed unmapped '"deadline": "1h"'
	begin
	rt checkpoint "$ID"
	expect_json "$(<checkpoint/redoubt.json)" '.deadline_left_ms | . < 3600000 and . > 3000000'
	resume
	expect_same_shell
	read -r keeper < <(od -An -j4 -N4 -td4 "state/$ID/keeper.tally")
	kill -KILL "$keeper"
	wait_until gone "$PID"
	rt delete "$ID"

	sed -i 's/\("deadline_left_ms": *\)[0-9]*/\11500/' checkpoint/redoubt.json
	capture "${RT[@]}" restore "$ID"
	expect "$status" 137
}

@test "what CRIU does not save comes from the config, and only root can read the image" {
	begin '.process.ioPriority = {class: "IOPRIO_CLASS_IDLE", priority: 0}
		| .linux.memoryPolicy = {mode: "MPOL_INTERLEAVE", nodes: "0"} | .linux.personality.domain = "LINUX32"'
	mkdir -m 755 checkpoint
	rt checkpoint "$ID"
	expect "$(find checkpoint -mindepth 1 -perm /077)" ""
	resume
	expect "$(ionice -p "$PID")" idle
	expect_in "$(<"/proc/$PID/numa_maps")" interleave:0
	expect_file "/proc/$PID/personality" 00000008
}

@test "the audit log names the image at both ends" {
	RT+=(--audit-log "$WORK/audit")
	begin
	rt checkpoint "$ID"
	resume
	expect "$(jq -r '"\(.event) \(.checkpoint_image)"' audit | xargs)" \
		"start null checkpoint $WORK/checkpoint end null restore $WORK/checkpoint start null"
}

@test "--leave-running saves a running or a paused container, which stays as it was" {
	local first
	while next_kind; do
		begin
		rt checkpoint --leave-running --image-path running --work-path logs "$ID"
		expect_same_shell
		rt pause "$ID"
		rt checkpoint --leave-running --image-path paused "$ID"
		expect_state paused
		rt resume "$ID"
		expect_same_shell

		first=$PID
		ID=$ID-twin resume --image-path paused --manage-cgroups-mode ignore
		expect_same_shell
		[ "$PID" != "$first" ] && ! gone "$first"
		ls logs/dump.log
	done
}

@test "a checkpoint builds on pre-dumps, and is refused without them" {
	criu check --feature mem_dirty_track || skip "this kernel cannot track changes to memory"
	while next_kind; do
		begin
		rt checkpoint --pre-dump --image-path first "$ID"
		rt checkpoint --pre-dump --image-path second --parent-path ../first "$ID"
		expect_same_shell
		rt checkpoint --parent-path ../second "$ID"
		rt_fails 1 "only a pre-dump" restore --image-path second "$ID"
		mv first away
		rt_fails 1 "a pre-dump that it builds on is missing" restore "$ID"
		mv away first
		resume
		expect_same_shell
	done
}

@test "a foreground restore relays input and output, and gives the program's status" {
	while next_kind; do
		main 'exec 5<&0 6>&1 </dev/null >/dev/null 2>&1; echo ready >&6; read line <&5; echo "got $line" >&6; exit 7'
		mkfifo input
		piped run --detach "$ID" < <(exec 3>&- 4>&- && cat input)
		wait_until has_text "$LOG" ready
		rt checkpoint "$ID"
		: >input
		capture "${RT[@]}" restore "$ID" <<<hello
		expect "$status $output" "7 got hello"
	done
}

@test "a terminal comes back through the console socket" {
	while next_kind; do
		config '.process.terminal = true'
		main 'trap "tty; echo again" USR1; sleep 9999 & echo ready; while :; do wait || true; done'
		serve console before
		rt run --detach --console-socket before "$ID"
		wait_until has_text before.out ready
		rt checkpoint "$ID"
		rt_fails 1 "console socket" restore --detach "$ID"
		serve console after
		rt restore --detach --console-socket after "$ID"
		rt kill "$ID" USR1
		wait_until has_text after.out again
		has_text after.out /dev/pts/0
	done
}

@test "hooks get the restored process, before it runs, and a joined network is kept" {
	ip netns add "$ID"
	while next_kind; do
		begin "namespace(\"network\"; \"/run/netns/$ID\")
			| hook(\"createRuntime\"; \"jq .pid >$WORK/hooked\") | hook(\"poststop\"; \"echo >>$WORK/stops\")"
		rt checkpoint "$ID"
		expect "$(wc -l <stops)" 1
		resume
		expect_file hooked "$PID"
		expect "$(stat -L -c %i "/proc/$PID/ns/net")" "$(stat -c %i "/run/netns/$ID")"
	done
	ip netns delete "$ID"
}

@test "a container comes back into the pid and ipc namespaces of its pod" {
	local pod
	launch "$ID-pod"
	pod=$PID
	begin "namespace(\"pid\"; \"/proc/$pod/ns/pid\") | namespace(\"ipc\"; \"/proc/$pod/ns/ipc\")
		| .process.args[1] = \"-ec\" | .process.args[2] = \"sleep() { :; }; . /main.sh\""
	rt checkpoint "$ID"
	wait_until test ! -e "/proc/$PID"
	resume
	expect_same_shell
	expect "$(readlink "/proc/$PID"/ns/{pid,ipc})" "$(readlink "/proc/$pod"/ns/{pid,ipc})"
}

@test "a lock and a listening socket come back" {
	while next_kind; do
		begin
		ask 'exec 8>/dev/shm/lock; probe call '"$FLOCK"',8,2; nc -ll -p 80 -e echo served & until nc 127.0.0.1 80 2>/dev/null; do :; done'
		rt_fails 1 "--file-locks" checkpoint "$ID"
		rt checkpoint --file-locks --tcp-established --ext-unix-sk "$ID"
		resume --file-locks --tcp-established --ext-unix-sk
		exec_script 'nc 127.0.0.1 80; probe call '"$FLOCK"',8,6 8</dev/shm/lock'
		expect_lines served EAGAIN
	done
}

@test "a UNIX socket in scratch space comes back, and so does a mapped file there" {
	while next_kind unmapped hardened; do
		begin
		ask 'cp /bin/probe /tmp/; /tmp/probe notify /run/socket &'
		wait_until has_text "$LOG" listening
		rt checkpoint "$ID"
		resume
		exec_script 'probe send /run/socket greeting'
		wait_until has_text "$LOG" greeting
	done
}

@test "compat restores an image of runc's" {
	! have vm || skip "the guest cannot fetch runc"
	local ours=("${RT[@]}")
	RT=("$("$BATS_TEST_DIRNAME/../tools/peers" runc)" --root "$WORK/runc")
	begin
	rt checkpoint "$ID"
	RT=("${ours[@]}")
	resume
	expect_same_shell
}

@test "an open TCP connection comes back, or the policy's remap refuses it" {
	while next_kind compat unmapped hardened; do
		begin
		ask 'mkfifo /dev/shm/in; exec 8<>/dev/shm/in; nc -l -p 7000 -e cat &
			until netstat -ltn | grep -q 7000; do :; done; nc 127.0.0.1 7000 <&8 & echo first >&8'
		wait_until has_text "$LOG" first
		rt_fails 1 "--tcp-established" checkpoint "$ID"
		if [ "$POLICY" = hardened ]; then
			rt_fails 1 'an open TCP connection, which no restore could bring back under the "remap"' \
				checkpoint --tcp-established "$ID"
		else
			rt checkpoint --tcp-established "$ID"
			resume --tcp-established
		fi
		ask 'echo second >&8'
		wait_until has_text "$LOG" second
	done
}

@test "memory can go to a page server" {
	begin
	mkdir checkpoint
	spawn server.out criu page-server --images-dir checkpoint --address 127.0.0.1 --port 27001 -v4
	wait_until has_text server.out "Starting page server"
	rt checkpoint --page-server 127.0.0.1:27001 "$ID"
	wait "$SPAWNED"
	has_text server.out "Accepted connection"
	resume
	expect_same_shell
}

@test "memory can follow the restored container lazily" {
	criu check --feature uffd-noncoop || skip "this kernel lacks userfaultfd"
	has_sys_resource || skip "CRIU needs CAP_SYS_RESOURCE to serve lazy pages"
	local source
	begin
	spawn source.out "${RT[@]}" checkpoint --lazy-pages --page-server 127.0.0.1:27002 --status-fd 7 \
		--manage-cgroups-mode ignore "$ID" 7>ready
	source=$SPAWNED
	wait_until test -s ready
	spawn daemon.out criu lazy-pages --page-server --address 127.0.0.1 --port 27002 -D checkpoint
	wait_until test -S checkpoint/lazy-pages.socket
	ID=$ID-moved resume --lazy-pages --manage-cgroups-mode ignore
	wait "$source"
	expect_same_shell
	rt_fails 1 "does not exist" state "$ID"
}

@test "a config's own user namespace may get another range" {
	chown -R 100000:200000 rootfs/{dev,proc,sys,shared}
	begin userns
	rt checkpoint "$ID"
	config 'share | userns | .linux.uidMappings[0].hostID = 300000'
	resume
	expect_same_shell
	expect "$(stat -c %u "/proc/$PID")" 300000
}
