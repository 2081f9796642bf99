#!/usr/bin/env bats
# The policy learn, and the policy that `explain --suggest` makes of its runs.
# shellcheck disable=SC2016

load helpers
load lib/engine
load lib/explain

writable() {
	config "${@:2}" ".root.readonly = false | ${1:-.}"
}

# suggest ID...: its policy becomes that of what follows, and stays in $output.
suggest() {
	explain --suggest "$@"
	own_policy "$output"
}

make_image() {
	mkdir -p rootfs/{app,srv/{site/data,brief,empty,untouched},usr/local/bin,var/lib/cache} rootfs/etc/deep/er
	echo old >rootfs/etc/deep/er/file
	touch rootfs/srv/site/index
}

WRITES='mkdir /app/logs; echo line >/app/logs/app.log
	echo new >>/etc/deep/er/file
	echo row >/srv/site/data/table
	touch /srv/brief/lock; rm /srv/brief/lock
	chown 5 /srv/empty
	echo x >/var/lib/cache/item
	mkdir -p /made/below /var/log /tmp; touch /tmp/file /var/log/file'

expect_learned_writes() {
	use_policy learn
	writable 'caps("CHOWN") | tmpfs("/mnt/point"; "")'
	main "$WRITES"
	as_engine
	suggest "$ID"
	expect_json "$output" '. == {version: 1, extends: "hardened", scratch: {extra_paths: ["/app",
		"/etc/deep/er", "/made", "/srv/brief", "/srv/empty", "/srv/site/data", "/var/lib/cache"]}}'
	expect_in "$stderr" "warning: /srv/site/data is writable for data, which needs a volume" \
		"warning: /etc/deep/er is writable for settings" \
		"note: /var/lib/cache is writable for a cache, which needs no volume"
}

# bats test_tags=kernel
@test "learn finds each directory that was written in an engine's layer, and no other" {
	make_image
	engine_overlay 1
	expect_learned_writes
	umount "$MERGED"
	rm -r "${UPPER:?}"/*
	mount_layer
	run_script "$WRITES"'
		for dir in / /etc /etc/deep /srv /srv/site /srv/untouched /usr/local/bin; do
			! touch $dir/other 2>/dev/null || echo "$dir is writable"
		done'
	expect "$output" ""
}

@test "learn finds the same in a plain directory" {
	make_image
	expect_learned_writes
}

@test "the runs on one layer add up, and a directory that only changed its owner counts" {
	make_image
	engine_overlay 1
	use_policy learn
	writable 'caps("CHOWN DAC_OVERRIDE")'
	main '[ -e /app/once ] || { probe call ptrace,0; touch /app/once; exit; }
		chown 5 /srv/site; touch /srv/site/data/table'
	as_engine
	remount_layer
	as_engine
	suggest "$ID"
	expect_json "$output" '.seccomp.allow == ["ptrace"] and .scratch.extra_paths == ["/app", "/srv/site"]'
}

# bats test_tags=kernel
@test "learn sees what leaves no trace: a link between directories, and changes that are none" {
	mkdir -p rootfs/{srv/mail/{tmp,new},usr/share/doc,app/logs}
	engine_overlay 1
	use_policy learn
	writable
	main 'cd /srv/mail; touch tmp/letter; ln -f tmp/letter new/letter; rm tmp/letter
		mv /usr/share/doc/missing /usr/share/doc/old 2>&1 | grep -o "No such file"
		chmod 755 /app; touch /app/logs/file /tmp/file; mv /tmp/file /app/logs'
	rt run "$ID"
	suggest "$ID"
	expect_json "$output" '.scratch.extra_paths == ["/app", "/srv/mail", "/usr/share/doc"]'
	expect_in "$stderr" "moved files from /tmp to /app/logs"
	rt run "$ID"
	expect_lines "No such file"
}

# bats test_tags=kernel
@test "learn allows and records calls, but not those that cannot succeed or are the engine's to deny" {
	use_policy learn
	writable 'seccomp([{names: ["personality"], action: "SCMP_ACT_ERRNO"}])'
	run_script 'probe call ptrace,0 unshare,0 sethostname personality,0x40000 socket,16,3,9 socket,2,3,1'
	expect_lines "ok ok EPERM EPERM EPROTONOSUPPORT EPERM"
	explain --format json "$ID"
	expect_json "$output" '.denied_syscalls == ["personality", "socket"]' \
		'.learned.syscalls == [{name: "ptrace", count: 1}, {name: "sethostname", count: 1}]'
	suggest "$ID"
	expect_json "$output" '. == {version: 1, extends: "hardened", seccomp: {allow: ["ptrace"]}}'
	expect_in "$stderr" "warning: it opens the system call ptrace, which lets" "sethostname stays shut"
	run_script 'probe call ptrace,0 unshare,0x10000000'
	expect_lines "ok EPERM"
}

@test "the socket for device events, which browsers only try, opens no other family" {
	use_policy learn
	writable
	run_script 'probe call socket,16,3,15'
	expect_lines EPROTONOSUPPORT
	suggest "$ID"
	expect_json "$output" '. == {version: 1, extends: "hardened"}'
	expect_in "$stderr" "socket was denied even under learn"
	use_policy learn
	run_script 'probe call socket,16,3,4'
	expect_lines ok
	suggest "$ID"
	expect_json "$output" '.seccomp.allow == ["socket"]'
}

@test "the restarts of a container add up though it has no layer to write to" {
	local id
	id=$(sha256sum <<<"$ID" | cut -c -64)
	use_policy learn
	main 'probe call ptrace,0'
	rt run "$id"
	main true
	rt run "$id"
	suggest "$id"
	expect_json "$output" '.seccomp.allow == ["ptrace"]'
}

@test "several containers make one policy: namespaces, processes, and room for their files" {
	use_policy learn
	writable
	main 'probe call unshare,0x10000000; fallocate -l 250m /tmp/large'
	rt run "${ID}a"
	expect_lines ok
	rm rootfs/tmp/large
	main 'probe fork 1100'
	rt run "${ID}b"
	expect_lines 1100
	suggest "${ID}a" "${ID}b"
	expect_json "$output" '.namespaces.allow_nested and .seccomp.allow == ["unshare"]' \
		'.scratch == {size: "512MiB"} and .pids.default > 1100 and .pids.default < 1700'
	run_script 'probe call unshare,0x10000000; probe fork 1100'
	expect_lines ok 1100
}

@test "a program of the 32-bit ABI is learned" {
	require x86_64
	"$PROBE" call32 || skip "the kernel has no 32-bit ABI"
	use_policy learn
	writable
	run_script 'probe call32'
	expect_lines ok
	suggest "$ID"
	expect_json "$output" '.seccomp == {allow_32bit: true}'
	run_script 'probe call32'
	expect_lines ok
}

@test "a refusal stays one under learn, and its exception reaches the suggested policy" {
	use_policy learn
	writable 'bind("/etc"; "/mnt"; "bind ro")'
	main 'probe call ptrace,0'
	rt_fails 1 refuses run "$ID"
	explain --suggest "$ID"
	expect_json "$output" '. == {version: 1, extends: "hardened", mounts: {allow_read_only: ["/etc"]}}'
	explain --format json "$ID"
	own_policy "$(jq .advice <<<"$output")"
	rt run "$ID"
	suggest "$ID"
	expect_json "$output" '. == {version: 1, extends: "hardened",
		mounts: {allow_read_only: ["/etc"]}, seccomp: {allow: ["ptrace"]}}'
	expect_in "$stderr" "warning: it lists /etc under mounts.allow_read_only"
}

@test "learn guards the host's files as hardened does" {
	use_policy learn
	writable share
	run_script 'touch /shared/file; chmod 4755 /shared/file || probe call io_uring_setup'
	expect_lines ENOSYS
	expect "$(stat -c %a shared/file)" 644
}

@test "a write to / itself needs a writable root, and a run under another policy is a guess" {
	use_policy learn
	writable
	run_script 'touch /file'
	suggest "$ID"
	expect_json "$output" '.rootfs == "as-configured" and .scratch == null'
	expect_in "$stderr" "warning: the whole root is writable"
	use_policy ephemeral
	run_script 'probe call ptrace,0'
	suggest "$ID"
	expect_json "$output" '.extends == "ephemeral" and .seccomp.allow == ["ptrace"]'
	expect_in "$stderr" "may have stopped at the first denial"
}

@test "a name that the workload chose stays text, and one that JSON cannot spell opens its parent" {
	local name=$'\e[2J",\n$(x)' all
	mkdir -p "rootfs/srv/$name" rootfs/opt/$'\xff'
	ln -s /etc rootfs/srv/link
	use_policy learn
	writable
	run_script 'for dir in /srv/?[[]* /opt/*; do touch "$dir/file"; done'
	explain "$ID"
	all=$output
	suggest "$ID"
	expect_json "$output" '.scratch.extra_paths == ["/opt", "/srv/\u001b[2J\",\n$(x)"]'
	expect_not_in "$all$output$stderr" $'\e'
	expect_not_in "$all$output$stderr" $'\n$(x)'
	rt run "$ID"
}

@test "a great many directories are learned as the one above them, or with a warning" {
	use_policy learn
	writable
	mkdir rootfs/srv
	run_script 'cd /srv; mkdir $(seq 1100)'
	suggest "$ID"
	expect_json "$output" '.scratch.extra_paths == ["/srv"]'
	expect_not_in "$stderr" "not all writes"
	use_policy learn
	run_script 'cd /srv; touch $(seq 1100 | sed s,$,/file,)'
	suggest "$ID"
	expect_json "$output" '.scratch.extra_paths == ["/srv"]'
	use_policy learn
	run_script 'cd /; mkdir $(seq 1100)'
	suggest "$ID"
	expect_in "$stderr" "not all writes"
}

@test "learn cannot be the default, and says what it is not for" {
	use_policy learn
	rt explain
	expect_in "$output" "not for hostile code"
	mkdir -p /etc/redoubt
	echo '{"policy": "learn"}' >/etc/redoubt/config.json
	defer rm /etc/redoubt/config.json
	capture "$REDOUBT" --root "$WORK/state" run "$ID"
	expect_in "$stderr" "cannot be the default"
}
