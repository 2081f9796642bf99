#!/usr/bin/env bats
# A start that meets a fault gives a clear error and a clean host, or a container with every layer.

load helpers

# What was cleaning up may be what failed. Then the runtime must have said so.
finish_trial() {
	expect_whole_or_refused "$WHEN"
	[[ ! -e state/$ID || -n $stderr ]] || fail "$WHEN: the container was left without a word"
	[[ ! -e state/$ID ]] || must delete --force "$ID"
	expect_clean_host "$WHEN"
}

failing_call() {
	disturbed "$2" "$1" run "$ID"
	finish_trial
}

failing_allocation() {
	: >count
	attempt env LD_PRELOAD="$PROGRAMS/starve.so" STARVE_COUNT="$WORK/count" STARVE_AT="$1" \
		"${RT[@]}" run "$ID"
	WHEN="allocation $1"
	# shellcheck disable=SC2034
	[ "$1" != 0 ] || TOTAL=$(($(od -An -td8 count)))
	finish_trial
}

flip_a_bit() {
	perl -0777 -pi -e 'substr($_, -2, 1) ^= "\1"' "$1"
}

# fail_each_call POLICY
fail_each_call() {
	local error
	next_policy "$1"
	note_layers
	size EPERM "${ERRORS:-EPERM EIO ENOSYS}"
	for error in $SIZE; do
		sweep 30 failing_call "$error"
	done
}

@test "each system call of a start fails, under compat" {
	fail_each_call compat
}

@test "each system call of a start fails, under hardened" {
	fail_each_call hardened
}

@test "each system call of a start fails, under untrusted" {
	fail_each_call untrusted
}

@test "each allocation of a start fails" {
	while next_policy; do
		note_layers
		sweep 200 failing_allocation
	done
}

@test "a container is not made unless its keeper is ready" {
	local fault
	use_policy untrusted
	note_host
	for fault in {signalfd4,setsid,close_range,capset,listen}:error=EIO setsid:signal=KILL; do
		attempt strace --follow-forks -o /dev/null -e "inject=$fault" "${RT[@]}" create "$ID"
		expect_match "$fault: $status $stderr" ": 1 .*create failed: "
		expect_clean_host "$fault"
	done
}

@test "a program does not run where its keeper fails after the launch" {
	local fault
	use_policy untrusted
	main 'echo ran'
	note_host
	# Only the keeper makes these calls: to adopt the container, to reply, and at the start.
	for fault in landlock_create_ruleset:signal=KILL sendto:error=ENOBUFS:when={1..3} \
		timer_create:error=EAGAIN timer_settime:signal=KILL; do
		attempt strace --follow-forks -o /dev/null -e "inject=$fault" "${RT[@]}" run "$ID"
		expect_match "$fault $status $output $stderr" " 1  .*the container's keeper: "
		expect_clean_host "$fault"
	done
}

@test "the check from inside notices a missing layer" {
	local loss
	note_layers
	cp config.json whole.json
	for loss in .linux.seccomp .linux.resources.pids .linux.resources.devices[0].allow=true \
		'.linux.readonlyPaths[0]' '.mounts[-1].options[2]' '.linux.namespaces[2]' .process.rlimits; do
		[[ $loss == *=* ]] || loss="del($loss)"
		[[ $loss != *devices* ]] || have v1 || continue
		jq "$loss" whole.json >config.json
		must run "$ID"
		[ "$output" != "$LAYERS" ] || fail "$loss went unnoticed"
	done
}

@test "too few descriptors" {
	local limit outcomes=''
	use_policy hardened
	note_layers
	size 3 1
	for ((limit = 4; limit <= 40; limit += SIZE)); do
		WHEN="$limit descriptors"
		attempt prlimit --nofile="$limit:" "${RT[@]}" run "$ID"
		outcomes+=" $status"
		finish_trial
	done
	expect_match "$outcomes" ' 1 .* 0$'
}

# The state, the leases and the filter cache all share a file system with that much room.
@test "a full /run" {
	local room outcomes=''
	use_policy hardened
	note_layers
	for room in nr_inodes={1..28} size={4..48..4}k; do
		WHEN="/run with $room"
		mount -t tmpfs -o "$room" tmpfs /run
		attempt "$REDOUBT" --policy hardened run "$ID"
		outcomes+=" $status"
		find /run/redoubt/* "$LEASES"/[0-9]* >left 2>/dev/null || true
		umount /run
		expect_file left ''
		[ "$status" = 0 ] || expect_in "$stderr" "no space left on device"
		finish_trial
	done
	expect_match "$outcomes" '^ 1 .* 0 1 .* 0$'
}

@test "output that a full disk cuts short is reported" {
	use_policy hardened
	mkdir small
	host_mount -t tmpfs -o size=4k tmpfs "$WORK/small"
	main 'seq 2000'
	"${RT[@]}" run "$ID" >small/out 2>errors || expect "$?" 141
	expect_in "$(<errors)" "output is lost: no space left on device"
}

@test "an exhausted id pool is an error, until a container is deleted" {
	use_policy hardened
	echo redoubt:500000:131072 >pool
	touch /etc/sub{u,g}id
	host_mount --bind pool /etc/subuid
	host_mount --bind pool /etc/subgid
	note_host
	rt create "${ID}a"
	rt create "${ID}b"
	rt_fails 1 "all 2 id ranges are leased" create "${ID}c"
	rt delete "${ID}a"
	rt create "${ID}c"
	rt delete "${ID}b"
	rt delete "${ID}c"
	expect_clean_host "an exhausted pool"
}

@test "a damaged filter cache is never loaded" {
	local damage entries entry
	use_policy hardened
	note_layers
	for damage in 'truncate -s 0' 'truncate -s -8' 'truncate -s +8' 'shred -xn 1' flip_a_bit; do
		mapfile -t entries < <(find /run/redoubt.d -type f -not -path "$LEASES/*")
		((${#entries[@]} > 0)) || fail "nothing was cached"
		for entry in "${entries[@]}"; do
			$damage "$entry"
			cp "$entry" "saved.${entry##*/}"
		done
		must run "$ID"
		expect "$output" "$LAYERS"
		for entry in "${entries[@]}"; do
			cmp -s "$entry" "saved.${entry##*/}" || continue 2
		done
		fail "after $damage, no entry was compiled again"
	done
}

@test "a hook that hangs is ended by its timeout, or by delete --force" {
	use_policy hardened
	note_host
	config 'hook("createRuntime"; "sleep 100 & wait") | .hooks.createRuntime[0].timeout = 1'
	rt_fails 1 "createRuntime" create "$ID"
	expect_clean_host "a timeout"

	local kind
	for kind in createContainer createRuntime; do
		config --arg kind "$kind" 'hook($kind; "echo >\($ENV.PWD)/\($kind); exec sleep 100")'
		spawn log "${RT[@]}" create "$ID"
		wait_until test -e "$kind"
		WHEN=$kind must delete --force "$ID"
		expect_clean_host "$kind"
	done
}

@test "a container that is frozen during its set-up can be deleted" {
	use_policy hardened
	note_host
	mkfifo go
	config 'hook("createRuntime"; "cd \($ENV.PWD); jq .pid >pid.new; mv pid.new pid; read _ <go")'
	spawn log "${RT[@]}" create "$ID"
	wait_until test -e pid
	slurp PID pid
	cgroup_of freezer
	if have v1; then echo FROZEN >"$CGROUP/freezer.state"; else echo 1 >"$CGROUP/cgroup.freeze"; fi
	echo >go
	expect_state creating
	must delete --force "$ID"
	expect_clean_host "frozen"
}

@test "a memory limit that is too low for the set-up" {
	local limit
	use_policy hardened
	note_host
	size "4 128" "4 16 32 64 96 128 192 256"
	for limit in $SIZE; do
		config --argjson kib "$limit" 'limits({memory: {limit: ($kib * 1024), swap: ($kib * 1024)}})'
		attempt "${RT[@]}" create "$ID"
		[[ $status = 0 && $limit != 4 ]] || expect_match "$status ${stderr,,}" '^1 .*memory'
		[ "$status" != 0 ] || must delete --force "$ID"
		expect_clean_host "$limit KiB"
	done
}
