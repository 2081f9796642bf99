#!/usr/bin/env bats
# What checkpoint and restore refuse, and what a failure leaves.

load helpers

# refused TEXT [OPTION...]: `restore` fails with that, and leaves nothing.
refused() {
	rt_fails 1 "$1" restore --detach "${@:2}" "$ID"
	expect_nothing_left
}

@test "without the key, both commands name it, and the container runs on" {
	begin
	rt checkpoint "$ID"
	use_policy hardened
	refused 'policy "hardened" refuses checkpoint and restore; set "checkpoint": true'
	begin
	rt_fails 1 'set "checkpoint": true' checkpoint --image-path other "$ID"
	[ ! -e other ]
	expect_same_shell
}

@test "bad flags and states are refused before anything is written" {
	rt_fails 1 "does not exist" checkpoint "$ID"
	rt create "$ID-new"
	rt_fails 1 "cannot be checkpointed in created state" checkpoint "$ID-new"
	begin
	rt_fails 1 "invalid manage-cgroups-mode" checkpoint --manage-cgroups-mode hard "$ID"
	rt_fails 1 'namespace "pid" is not supported' checkpoint --empty-ns pid "$ID"
	rt_fails 1 "expected ADDRESS:PORT" checkpoint --page-server 127.0.0.1:65536 "$ID"
	rt_fails 1 "expected ADDRESS:PORT" checkpoint --page-server ::1:5 "$ID"
	rt_fails 1 "not open for writing" checkpoint --lazy-pages --status-fd 0 "$ID"
	[ ! -e checkpoint ]
	rt_fails 1 "--parent-path must be relative" checkpoint --parent-path "$WORK" "$ID"
	rt_fails 1 "invalid --parent-path" checkpoint --parent-path ../missing "$ID"
	rt_fails 1 "it is the image itself" checkpoint --parent-path . "$ID"
	expect_same_shell
}

@test "a checkpoint that fails quotes CRIU, leaves the container running, and is no image" {
	while next_kind compat unmapped hardened; do
		begin
		ask 'exec 8>/dev/shm/lock; probe call '"$FLOCK"',8,2'
		rt_fails 1 "Some file locks are hold by dumping tasks" checkpoint "$ID"
		expect_in "$stderr" "$WORK/checkpoint/dump.log"
		expect_same_shell
		rt delete --force "$ID"
		refused "the checkpoint that began it did not finish"
	done
}

@test "a disk that fills while the files are saved leaves the container running" {
	keyed unmapped
	begin
	mkdir small
	host_mount -t tmpfs -o size=8m tmpfs "$WORK/small"
	ask 'head -c 9000000 /dev/zero >/tmp/large'
	rt_fails 1 "save the files of /tmp: large" checkpoint --image-path small "$ID"
	expect_in "$stderr" "no space left"
	expect_same_shell
}

@test "a checkpoint that is killed while CRIU holds the container leaves it running" {
	printf '%s\n' '#!/bin/sh' "[ \$CRTOOLS_SCRIPT_ACTION != network-lock ] || kill -KILL \$(cat $WORK/runtime)" >script
	chmod +x script
	echo "action-script=$WORK/script" >criu.conf
	begin ".annotations[\"org.criu.config\"] = \"$WORK/criu.conf\""
	capture sh -c 'echo $$ >runtime; exec "$@"' - "${RT[@]}" checkpoint "$ID"
	expect "$status" 137
	expect_same_shell
	rt delete --force "$ID"
	refused "the checkpoint that began it did not finish"
}

@test "an image that is cut short anywhere is refused" {
	local file
	keyed unmapped
	begin
	ask 'echo data >/tmp/file'
	rt checkpoint --image-path whole --work-path logs "$ID"
	for file in pages-1.img inventory.img descriptors.json redoubt.json "$(cd whole && echo redoubt-files/*/file)"; do
		cp -a whole checkpoint
		truncate --size -3 "checkpoint/$file"
		refused "cut short"
		rm "checkpoint/$file"
		refused "cut short"
		rm -r checkpoint
	done
	refused "open the image"
	mkdir checkpoint
	refused "it holds no checkpoint"
	sed 's/"version": 1/"version": 2/' whole/redoubt.json >checkpoint/redoubt.json
	refused "format 2 is from a later release"
	resume --image-path whole
	expect_same_shell
}

@test "an image of another policy is refused, and so is one that nobody vouches for" {
	begin
	rt checkpoint --image-path loose "$ID"
	keyed unmapped
	refused 'made under another policy: "compat", not' --image-path loose
	rm loose/redoubt.json
	echo '["", "", ""]' >loose/descriptors.json
	refused "runc's images take compat" --image-path loose

	begin
	rt checkpoint "$ID"
	keyed unmapped '"pids": {"max": 5000}'
	refused "made under another policy"
	use_policy compat
	refused "made under another policy"
	keyed unmapped '"description": "only the words differ"'
	refused "--lsm-profile and --lsm-mount-context can name only" --lsm-profile apparmor:other
	resume
}

@test "saved files never go into a volume, nor a lax filter to a bind that the host's users reach" {
	keyed unmapped
	begin
	rt checkpoint "$ID"
	mkdir volume
	echo precious >volume/file
	config 'share | bind("volume"; "/tmp"; "bind")'
	refused "the image has the files of /tmp"
	expect_file volume/file precious

	config share
	sed -i 's/"complete": true/&, "allows_set_id": true/' checkpoint/redoubt.json
	refused "may set set-uid modes"
}

@test "under the key no set-id mode reaches the host, before a restore or after it" {
	while next_kind unmapped hardened; do
		begin
		ask ': >/shared/file; chmod 4755 /shared/file 2>&1'
		expect_in "$output" "Operation not permitted"
		rt checkpoint "$ID"
		resume
		ask 'chmod 4755 /shared/file 2>&1'
		expect_in "$output" "Operation not permitted"
	done
}

@test "an annotation chooses CRIU's options only where the policy lets it" {
	echo "log-file=chosen.log" >criu.conf
	begin ".annotations[\"org.criu.config\"] = \"$WORK/criu.conf\""
	rt checkpoint "$ID"
	ls checkpoint/chosen.log
	keyed unmapped
	begin ".annotations[\"org.criu.config\"] = \"$WORK/criu.conf\""
	rt_fails 1 "rules out the annotation org.criu.config" checkpoint "$ID"
}

@test "a remapped root that could undo its restored mounts is refused" {
	keyed hardened '"capabilities": {"allow": ["SYS_ADMIN"]}'
	begin 'caps("SYS_ADMIN")'
	rt_fails 1 "rules out a checkpoint with CAP_SYS_ADMIN" checkpoint "$ID"
	expect_same_shell
}

@test "a policy that allows nested namespaces refuses a checkpoint" {
	keyed hardened '"namespaces": {"allow_nested": true}'
	begin
	rt_fails 1 "lets the container make namespaces" checkpoint "$ID"
	expect_same_shell
}

@test "a mount that the container has moved is refused, and none comes back writable" {
	local binds='bind("closed"; "/tmp/a/x"; "bind ro") | bind("open"; "/tmp/b/x"; "bind")'
	mkdir closed open
	keyed unmapped
	begin "$binds"
	ask 'mv /tmp/a /tmp/c'
	rt_fails 1 "the config has a mount on /tmp/a/x" checkpoint "$ID"
	ask 'mv /tmp/b /tmp/a; mv /tmp/c /tmp/b'
	rt checkpoint "$ID"
	refused "the image's mount on /tmp/a/x lacks one of ro"
}

@test "a CRIU that would drop no_new_privs is refused" {
	# It answers the first request with the version 3.18, on its socket.
	printf '%s\n' '#!/bin/sh' 'head -c 2 <&3 >/dev/null' 'printf "\010\012\020\001\122\004\010\003\020\022" >&3' >criu
	chmod +x criu
	begin
	PATH=$WORK:$PATH rt_fails 1 "CRIU 3.18 is too old" checkpoint "$ID"
}

@test "a remap refuses the state that it could not bring back" {
	need_remap
	keyed hardened
	begin
	rt_fails 1 '"remap", which rules out --page-server' checkpoint --page-server 127.0.0.1:1 "$ID"
	ask ': >/dev/mqueue/queue'
	rt_fails 1 "POSIX message queues" checkpoint "$ID"
	ask 'rm /dev/mqueue/queue'
	nsenter --ipc --target "$PID" ipcmk --semaphore 1
	rt_fails 1 "System V" checkpoint "$ID"
	expect_same_shell
}

image_digest() {
	find checkpoint -type f -printf '%p %u %m ' -exec sha256sum {} \; | sort
}

@test "a restore that fails or is killed leaves nothing, and the image intact" {
	local digest
	while next_kind compat hardened; do
		: >shared/held
		begin
		ask 'exec 8</shared/held'
		rt checkpoint --work-path logs "$ID"
		digest=$(image_digest)

		mv shared/held away
		refused "Can't open file shared/held on restore" --work-path logs
		mv away shared/held
		config 'share | hook("createRuntime"; "echo no network >&2; exit 1")'
		refused "no network" --work-path logs
		config share
		refused "write the pid file" --work-path logs --pid-file missing/pid

		config "share | hook(\"createRuntime\"; \"kill -KILL \$PPID\")"
		capture "${RT[@]}" restore --detach --work-path logs "$ID"
		expect "$status" 137
		wait_until no_state_or_cgroup
		expect_nothing_left
		expect "$(find /run/redoubt.d -path '*/leases.v1/*' -type l)$(pgrep -f 'criu swrk')" ""

		config share
		resume --work-path logs
		expect_same_shell
		expect "$(image_digest)" "$digest"
	done
}

@test "check finds that CRIU could not save a remapped container without CAP_SYS_RESOURCE" {
	keyed hardened
	capture setpriv --bounding-set -sys_resource "${RT[@]}" check --format json
	expect_json "$output" '.met == false' '.layers[] | select(.name == "checkpoint") | .available == false'
	expect_in "$output" CAP_SYS_RESOURCE
}

@test "help, features and check tell whether CRIU is installed" {
	local absent=(unshare --mount sh -c 'mount -t tmpfs none /usr/local/sbin && exec "$@"' - "${RT[@]}")
	rt checkpoint --help
	expect_in "$output" --leave-running
	rt features
	expect_json "$output" '.annotations["org.opencontainers.runc.checkpoint.enabled"] == "true"'
	keyed unmapped
	capture "${RT[@]}" check --format json
	expect_json "$output" '.layers[] | select(.name == "checkpoint") | .available and .required'

	[ ! -e /usr/sbin/criu ] || return 0
	capture "${absent[@]}" checkpoint --help
	expect "$status" 1
	expect_in "$stderr" "criu, which is not installed"
	capture "${absent[@]}" features
	expect_json "$output" '.annotations["org.opencontainers.runc.checkpoint.enabled"] == "false"'
	capture "${absent[@]}" --policy "$WORK/policy.json" check --format json
	expect_json "$output" '.met == false' '.layers[] | select(.name == "checkpoint") | .available == false'
}
