#!/usr/bin/env bats
# Set-uid and set-gid modes, and file capabilities. Any user of the host can reach the bundle and
# shared/, and none can reach closed/volume.

load helpers
load lib/rootless

WAYS=(fchmod openat mknodat chmod fchmodat by-proc by-link creat untyped unnamed again)

# `volumes` adds both directories to the bundle, and the rest of a filter to its config.
volumes() {
	[ "$POLICY" != untrusted ] || own_policy '{"extends": "untrusted", "deadline": "5m"}'
	cp "${PROBE%/*}/modes" rootfs/bin/modes
	mkdir -m 700 closed
	mkdir closed/volume
	chgrp 2000 shared closed/volume
	chmod 2775 shared closed/volume
	config '.root.readonly = false | .process.user.additionalGids = [2000]
		| caps("CHOWN DAC_OVERRIDE FOWNER FSETID SETUID SETGID SETFCAP SYS_CHROOT NET_RAW")
		| bind("closed/volume"; "/volume"; "bind") | '"$1"
}

# Moves the rootfs to where an engine would have it.
close_rootfs() {
	mv rootfs closed/rootfs
	ln -s closed/rootfs rootfs
}

# For `expect_lines`: an older kernel's overlay has no O_TMPFILE, under any runtime.
excuse_overlay() {
	output=${output/unnamed EOPNOTSUPP/unnamed ok}
	mapfile -t lines <<<"$output"
}

expect_none_in_reach() {
	expect "$(find shared -type f -perm /6000)" ""
}

# bats test_tags=kernel
@test "set-gid directories work under every policy, in a host's directory and in a volume" {
	local script='cd "$1"; umask 022; mkdir d; chmod o-rx d; mkdir d/e; chmod g-s d/e; chmod g+s d/e
		cp -a d copy; mkdir out; tar -cf - d | tar -xpf - -C out; stat -c %a:%g d d/e copy out/d'
	while next_policy hardened persistent ephemeral untrusted; do
		volumes share
		echo "$script" >rootfs/each.sh
		run_script 'sh -e /each.sh /shared; sh -e /each.sh /volume'
		expect_lines {2750,2755,2750,2750}:2000 {2750,2755,2750,2750}:2000
	done
}

@test "a container with a mount namespace of its own is judged by the mounts that it has" {
	own_policy '{"extends": "hardened", "namespaces": {"allow_nested": true},
		"capabilities": {"allow": ["CAP_SYS_ADMIN"]}}'
	volumes 'share | caps("CHOWN DAC_OVERRIDE FOWNER FSETID SYS_ADMIN")'
	launch
	exec_script 'modes make /shared'
	expect_lines "${WAYS[@]/%/ EPERM}"
	exec_script 'modes make /volume'
	expect_lines "${WAYS[@]/%/ ok}"
}

@test "no call leaves a set-id file in a host's directory, and each works elsewhere" {
	while next_policy hardened persistent ephemeral untrusted; do
		volumes share
		launch
		exec_script 'modes make /shared'
		expect_lines "${WAYS[@]/%/ EPERM}"
		expect_none_in_reach
		exec_script 'modes make /volume'
		expect_lines "${WAYS[@]/%/ ok}"
		expect "$(cd closed/volume && stat -c %a "${WAYS[@]:0:10}" | uniq)" 4755
	done
}

# bats test_tags=kernel
@test "a package can install set-uid files in the root, beside a host's directory" {
	while next_policy persistent ephemeral; do
		volumes share
		close_rootfs
		run_script 'mkdir -p /opt/p; modes make /opt/p; stat -c %a /opt/p/chmod
			ln /opt/p/chmod /shared/linked || mv /opt/p/chmod /shared/moved || true'
		excuse_overlay
		expect_lines "${WAYS[@]/%/ ok}" 4755
		expect_none_in_reach
	done
}

@test "a root that lasts in a host's directory is refused set-id files too" {
	next_policy persistent
	volumes .
	run_script 'mkdir /made; modes make /made; chmod 2775 /made'
	expect_lines "${WAYS[@]/%/ EPERM}"
	expect "$(find rootfs/made -perm /6000)" rootfs/made
}

@test "with only volumes, set-id modes and file capabilities go straight to the kernel" {
	own_policy '{"extends": "ephemeral", "seccomp": {"count_denials": false}}'
	volumes .
	run_script 'modes make /volume; modes setcap /volume/creat; modes make /tmp; modes listen'
	excuse_overlay
	expect_lines "${WAYS[@]/%/ ok}" "setcap ok" "${WAYS[@]/%/ ok}" "listen ok"
}

@test "no file capability can be set beside a host's directory, whatever the policy lists" {
	own_policy '{"extends": "ephemeral", "capabilities": {"allow": ["CAP_SETFCAP"]},
		"seccomp": {"allow": ["chmod", "fchmod", "openat", "openat2"]}}'
	volumes share
	run_script 'modes make /shared; modes setcap /shared/chmod'
	expect_lines "${WAYS[@]/%/ EPERM}" "setcap EPERM"
	expect_in "$stderr" "openat2 stays shut"
	expect_none_in_reach
}

@test "a directory that is closed only at its top, or inside an open bind, counts as open" {
	next_policy hardened
	mkdir -p shared/private/inner top
	chmod 700 shared/private top
	volumes 'share | bind("top"; "/top"; "bind") | bind("shared/private/inner"; "/inner"; "bind")'
	run_script 'modes make /top; modes make /inner'
	expect_lines "${WAYS[@]/%/ EPERM}" "${WAYS[@]/%/ EPERM}"
}

@test "neither an image's links nor chroot pass a host's directory off as a volume" {
	next_policy ephemeral
	ln -s volume rootfs/alias
	volumes 'bind("shared"; "/alias"; "bind")'
	mkdir shared/jail
	cp rootfs/bin/modes shared/jail
	run_script 'modes make /volume; chroot /volume/jail /modes make /'
	expect_not_in "$output" " ok"
	expect "${#lines[@]}" $((2 * ${#WAYS[@]}))
	expect_none_in_reach
}

@test "a path that changes while it is judged leaves no set-id file" {
	next_policy hardened
	volumes share
	run_script 'mkdir /shared/d; touch /shared/f; modes race /shared/d /shared/f'
	expect_lines "race ok"
	expect_none_in_reach
}

# bats test_tags=kernel
@test "the keeper acts with the caller's ids, groups, capabilities, umask and root" {
	next_policy hardened
	volumes share
	mkdir -p shared/{roots,locked/mine,mine} outside
	chown 1000:3000 shared/locked/mine shared/mine
	chmod 700 shared/locked
	ln -s "$WORK/outside" shared/link
	launch
	exec_script 'for d in roots locked/mine link; do chmod 2777 /shared/$d 2>&1 || true; done
		chmod 2777 /shared/mine; stat -c %a /shared/mine' --user 1000:1000
	# The kernel clears the bit for a user outside the directory's group, unless it has FSETID.
	expect_lines "chmod: /shared/roots: Operation not permitted" \
		"chmod: /shared/locked/mine: Permission denied" \
		"chmod: /shared/link: No such file or directory" 777
	exec_script 'umask 027; modes make /tmp >/dev/null; stat -c %a:%u:%g /tmp/creat /tmp/untyped' \
		--user 1000:1000
	expect_lines 4750:1000:1000 4750:1000:1000
	exec_script 'chmod 2770 /shared/locked/mine; stat -c %a /shared/locked/mine'
	expect_lines 2770
}

# bats test_tags=kernel
@test "the keeper acts under the caller's AppArmor profile" {
	require vm
	apparmor_parser --replace --skip-cache <<<'profile set-id flags=(attach_disconnected) {
		file, signal, ptrace, deny /volume/** w, deny /shared/d/ w, }'
	defer eval 'echo -n set-id >/sys/kernel/security/apparmor/.remove'
	next_policy hardened
	volumes 'share | .process.apparmorProfile = "set-id"'
	mkdir shared/{d,e}
	run_script 'modes make /volume | grep creat; chmod 2700 /shared/e /shared/d 2>&1 || true'
	expect_lines "creat EACCES" "chmod: /shared/d: Permission denied"
}

@test "the keeper is no way round a process's own Landlock rules" {
	next_policy hardened
	volumes share
	run_script 'modes landlock /volume'
	[[ ${lines[0]} != "landlock "@(ENOSYS|EOPNOTSUPP|ENOTSUP) ]] || skip "needs Landlock"
	expect_lines "landlock ok" "openat EPERM"
}

# bats test_tags=kernel
@test "without its keeper, a container gets no set-id mode and no listener of its own" {
	local file words
	next_policy hardened
	volumes share
	mkfifo shared/go
	main 'echo ready; read -r _ </shared/go; modes listen; modes make /shared; echo done'
	launch
	for file in /proc/[0-9]*/fd/*; do
		[[ $(readlink "$file") != *"seccomp notify"* ]] || words+=" ${file%/fd/*}"
	done
	expect_match "$words" '^ /proc/[0-9]+$'
	kill -KILL "${words##*/}"
	wait_until gone "${words##*/}"
	echo >shared/go
	wait_until has_text "$LOG" "done"
	expect_in "$(<"$LOG")" "listen EBUSY" "chmod ENOSYS" "creat ENOSYS"
	expect_none_in_reach
}

@test "set-id programs that a host's directory already holds cannot be rewritten" {
	next_policy hardened
	volumes share
	mkdir shared/bin
	for file in uid gid capable; do cp "$PROBE" shared/bin/$file; done
	echo text >shared/document
	chmod 4700 shared/bin/uid
	chmod 2775 shared/bin/gid shared/document
	rootfs/bin/modes setcap shared/bin/capable
	run_script 'for file in /shared/bin/*; do modes rewrite $file; done; echo more >>/shared/document'
	expect_lines {,,}{"mmap EROFS","acl EROFS"}
	expect "$(stat -c %a shared/bin/uid shared/document)" $'4700\n775'
}

@test "a sandbox's job makes set-gid directories in a --rw bind, and its refusals are reported" {
	volumes .
	chmod 777 shared
	capture "$REDOUBT" --root state sandbox --policy untrusted --rw "$WORK/shared:/data" \
		--result result -- sh -c 'cd /data; mkdir d; chgrp "$(id -g)" d; chmod 2750 d; stat -c %a d
			touch f; chmod 4755 f'
	expect_lines 2750
	expect_match "$(<result)" '"f?chmod(at)?"'
	expect_none_in_reach
}

@test "rootless: the keeper of an ordinary user decides in the same way" {
	cp "${PROBE%/*}/modes" rootfs/bin/modes
	become_nobody
	config '.process += {terminal: false, args: ["/bin/sh", "-e", "/main.sh"]} | share'
	own_policy '{"extends": "compat", "seccomp": {"profile": "strict", "allow_set_id": true}}'
	RT=("${NOBODY[@]}" "$WORK/redoubt" "${RT[@]:1}")
	run_script 'mkdir /shared/d; chmod 2750 /shared/d; stat -c %a /shared/d; modes make /shared'
	expect_lines 2750 "${WAYS[@]/%/ EPERM}"
}

@test "a container whose root is the host's cannot make its output a set-id file" {
	own_policy '{"extends": "hardened", "remap": false}'
	main 'test -f /proc/self/fd/1; chmod 4755 /proc/self/fd/1 2>&1 || true; exec probe idle'
	launch
	expect_file "$LOG" $'chmod: /proc/self/fd/1: Operation not permitted\nready'
	expect "$(stat -c %a "$LOG")" 644
}

@test "allow_set_id off, or a seccomp agent of the config's own, leaves no set-id mode" {
	own_policy '{"extends": "hardened", "seccomp": {"allow_set_id": false}}'
	volumes .
	run_script 'modes make /volume'
	expect_lines "${WAYS[@]/%/ EPERM}"
	own_policy '{"extends": "hardened", "kernel": {"allow_seccomp_listener": true}}'
	serve agent agent.sock
	config --arg path "$WORK/agent.sock" 'share | seccomp([{names: ["chmod", "fchmodat", "fchmod"],
		action: "SCMP_ACT_NOTIFY"}]) | .linux.seccomp.listenerPath = $path'
	run_script 'modes make /shared'
	expect_lines "${WAYS[@]/%/ EPERM}"
}

# bats test_tags=kernel
@test "a program with cap_net_raw+ep runs, and gets no raw socket" {
	while next_policy hardened persistent ephemeral untrusted; do
		volumes .
		cp "$PROBE" rootfs/bin/capable
		rootfs/bin/modes setcap rootfs/bin/capable
		close_rootfs
		launch
		for user in 0 1000; do
			rt exec --user $user "$ID" capable call socket,2,3,1
			expect_lines EPERM
		done
	done
}

@test "a set-id file deep in a large bind is read-only, and explain tells of a search that was cut" {
	mkdir -p shared/deep/er
	perl -e 'open F, ">shared/0"; link "shared/" . $_ % 2, "shared/$_" or open F, ">shared/$_" for 1 .. 66000'
	install -m 4777 /dev/null shared/deep/er/program
	config share
	for name in hardened untrusted; do
		use_policy "$name"
		run_script '(: <>/shared/deep/er/program) 2>&1 | grep -o Read-only'
		expect_lines Read-only
	done
	rt explain --bundle .
	expect_in "$output" "each start searches 660"
	own_policy '{"mounts": {"search_names": 100}}'
	rt explain --bundle .
	expect_in "$output" "only the first 100 names"
}

@test "so is one that lies too deep for any path" {
	local name down
	printf -v name '%0250d' 0
	down="for _ in \$(seq 20); do mkdir -p $name; cd -P $name || exit; done"
	mkdir -p shared
	(cd shared && eval "$down" && install -m 4777 /dev/null program)
	use_policy hardened
	config share
	run_script "cd /shared; $down; (: <>program) 2>&1 | grep -o Read-only; touch /shared/$name/other"
	expect_lines Read-only
}
