#!/usr/bin/env bats
# SELinux, enforcing: run with `tests/run vm-selinux`. The domain is tests/tools/vm/container.cil's.

load ../blackbox/helpers

PROCESS=system_u:system_r:container_t:s0:c1,c2
FILES=system_u:object_r:container_file_t:s0:c1,c2
OTHER_FILES=system_u:object_r:container_file_t:s0:c3,c4

# labelled [FILTER]: a bundle as an engine labels it. The domain may use pipes and no host file.
labelled() {
	expect_file /sys/fs/selinux/enforce 1
	chcon -R -h "$FILES" rootfs shared
	config --arg process "$PROCESS" --arg files "$FILES" \
		'.process.selinuxLabel = $process | .linux.mountLabel = $files | '"${1:-.}"
}

# piped ARG...: the runtime, with pipes for its streams.
piped() {
	capture bash -c 'set -o pipefail; : | "$@" 2>&1 | cat' - "${RT[@]}" "$@"
	[ "$status" = 0 ] || fail "exit status $status from: $*"
}

start_idle() {
	"${RT[@]}" run --detach --pid-file pid "$ID" < <(:) > >(cat >log) 2>&1 3>&- 4>&- ||
		fail "it did not start:" "$(sleep 1 && cat log)"
	slurp PID pid
	wait_until has_text log ready
}

expect_labels() {
	local path
	for path; do
		expect "$path $(stat -c %C "/proc/$PID/root$path/.")" "$path $FILES"
	done
}

@test "init and exec run in the domain, which keeps them from another container's files" {
	while next_policy; do
		echo ours >shared/ours
		labelled share
		echo theirs >shared/theirs
		chcon "$OTHER_FILES" shared/theirs
		start_idle
		expect "$(tr -d '\0' <"/proc/$PID/attr/current")" "$PROCESS"
		piped exec "$ID" sh -c 'tr "\0" "\n" </proc/self/attr/current; cat /shared/ours /shared/theirs || :'
		expect_lines "$PROCESS" ours "cat: can't open '/shared/theirs': Permission denied"
	done
}

@test "every file system that the runtime makes has the mount label" {
	while next_policy; do
		labelled 'tmpfs("/mnt"; "") | .linux.maskedPaths += ["/shared"]'
		start_idle
		expect_labels /dev /dev/shm /dev/pts /dev/mqueue /mnt /shared
	done
}

@test "scratch space has the mount label, and the domain can write there" {
	while next_policy hardened ephemeral; do
		labelled
		start_idle
		expect_labels / /tmp /run
		piped exec "$ID" sh -ec 'mkdir /tmp/new; echo text >/tmp/new/file; cat /tmp/new/file'
		expect_lines text
		expect_labels /tmp/new
	done
}

@test "so has the second overlay, over an engine's" {
	next_policy hardened
	labelled '.root.path = "merged"'
	mkdir upper work merged
	host_mount -t overlay -o "lowerdir=$WORK/rootfs,upperdir=$WORK/upper,workdir=$WORK/work" \
		-o "context=\"$FILES\"" overlay "$WORK/merged"
	start_idle
	expect_labels / /bin /tmp
	piped exec "$ID" sh -ec 'echo text >/tmp/file; cat /tmp/file; stat -c %u /bin/probe'
	expect_lines text 0
}

@test "a label that the policy lacks is refused before anything is made" {
	expect_refusals <<-'E'
		.process.selinuxLabel = "system_u:system_r:absent_t:s0" => process.selinuxLabel: the SELinux policy has no label
		.linux.mountLabel = "system_u:object_r:absent_t:s0" => linux.mountLabel: the SELinux policy has no label
	E
}

@test "the keeper changes set-gid modes in the caller's domain" {
	next_policy hardened
	mkdir shared/{ours,theirs}
	labelled share
	chcon "$OTHER_FILES" shared/theirs
	start_idle
	piped exec "$ID" sh -c 'chmod 2750 /shared/ours; chmod 2750 /shared/theirs || :'
	expect_lines "chmod: /shared/theirs: Permission denied"
	expect "$(stat -c %a shared/ours shared/theirs)" $'2750\n755'
}
