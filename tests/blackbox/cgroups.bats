#!/usr/bin/env bats
# Where a container's cgroup is, and the limits that the config puts on it.

load helpers

# Removes a cgroup that the test made or had made, from every hierarchy that has it.
remove_cgroup() {
	find /sys/fs/cgroup -depth -type d -path "*/$1*" -delete
}

# bats test_tags=kernel
@test "the config's limits reach the cgroup" {
	while next_policy; do
		config 'limits({pids: {limit: 77}, memory: {limit: 67108864, swap: 100663296},
			cpu: {shares: 1024, quota: 50000, period: 200000, burst: 1000, cpus: "0", mems: "0"}})'
		launch
		expect_limits pids.max=77 memory=67108864 swap=100663296 cpu=50000/200000 burst=1000 \
			cpuset.cpus=0 cpuset.mems=0
		if have v1; then
			config 'limits({cpu: {shares: 262144}, memory: {swappiness: 7}})'
			launch "$ID-b"
			expect_cgroup cpu.shares=262144 memory.swappiness=7
		else
			expect_cgroup cpu.weight=100
			config 'limits({cpu: {shares: 262144}, memory: {reservation: 8388608}})'
			launch "$ID-b"
			expect_cgroup cpu.weight=10000 memory.low=8388608
		fi
	done
}

# bats test_tags=kernel
@test "zero means unset and -1 unlimited, except that a pid limit of 0 is 1" {
	config 'limits({pids: {limit: -1}, memory: {limit: -1, swap: -1}, cpu: {shares: 0, quota: -1, period: 50000},
		blockIO: {weight: 0}})'
	launch
	expect_limits pids.max=max memory=max swap=max cpu=max/50000
	config 'limits({pids: {limit: 0}, memory: {limit: 0}, cpu: {quota: 5000, period: 0, idle: 1}})'
	launch "$ID-b"
	expect_limits pids.max=1 memory=max cpu=5000/100000 cpu.idle=1
}

# bats test_tags=kernel
@test "the pid and memory limits bind the process" {
	while next_policy; do
		config 'limits({pids: {limit: 20}, memory: {limit: 33554432, swap: 33554432}})'
		run_script 'probe allocate 4; probe allocate 64 || echo $?; exec probe fork 50'
		expect_lines allocated 137 19
	done
}

@test "an absolute cgroupsPath is used in every hierarchy, and only its last part is removed" {
	local line
	while next_policy; do
		defer remove_cgroup "parent-$ID"
		config ".linux.cgroupsPath = \"/parent-$ID/a/b\""
		launch
		while read -r line; do
			expect "${line##*:}" "/parent-$ID/a/b"
		done <"/proc/$PID/cgroup"
		cgroup_of pids
		mkdir -p "$CGROUP/made/inside"
		echo "$PID" >"$CGROUP/made/inside/cgroup.procs"
		rt delete --force "$ID"
		[ ! -e "$CGROUP" ]
		[ -d "${CGROUP%/b}" ]
	done
}

@test "a relative cgroupsPath works, and the default is named after the container" {
	launch
	cgroup_of pids
	expect "${CGROUP##*/}" "$ID"
	local parent=${CGROUP%/*}
	config ".linux.cgroupsPath = \"chosen-$ID\""
	launch "$ID-b"
	cgroup_of pids
	expect "$CGROUP" "$parent/chosen-$ID"
}

# bats test_tags=kernel
@test "an occupied cgroup is refused, and its container is not harmed" {
	while next_policy; do
		config ".linux.cgroupsPath = \"/$ID\" | limits({pids: {limit: 77}})"
		launch
		config ".linux.cgroupsPath = \"/$ID\" | limits({pids: {limit: 5}})"
		rt_fails 1 "container's cgroup is not empty" create "$ID-b"
		rt delete --force "$ID-b"
		expect_state running
		expect_cgroup pids.max=77
	done
}

@test "a frozen cgroup is refused, and left as it was" {
	local frozen=/sys/fs/cgroup/$ID/cgroup.freeze value=1
	have v2 || frozen=/sys/fs/cgroup/freezer/$ID/freezer.state value=FROZEN
	mkdir "${frozen%/*}"
	defer rmdir "${frozen%/*}"
	echo "$value" >"$frozen"
	config ".linux.cgroupsPath = \"/$ID\""
	rt_fails 1 "container's cgroup unexpectedly frozen" create "$ID"
	expect_file "$frozen" "$value"
}

# bats test_tags=kernel
@test "unified sets cgroup v2 files, over the typed limits" {
	require v2
	while next_policy; do
		config 'limits({pids: {limit: 77}, unified: {"pids.max": "88", "memory.high": "67108864",
			"cpu.max": "5000 50000"}})'
		launch
		expect_cgroup pids.max=88 memory.high=67108864 "cpu.max=5000 50000"
	done
}

# bats test_tags=kernel
@test "I/O limits and huge page limits reach the cgroup" {
	require v2 vm
	local disk
	slurp disk /sys/block/vda/dev
	config --arg disk "$disk" '($disk | split(":") | {major: (.[0] | tonumber), minor: (.[1] | tonumber)}) as $device
		| limits({hugepageLimits: [{pageSize: "2MB", limit: 4194304}], blockIO: {weight: 1000,
			throttleReadBpsDevice: [$device + {rate: 104857600}], throttleWriteIOPSDevice: [$device + {rate: 9000}]}})'
	launch
	expect_cgroup hugetlb.2MB.max=4194304 "io.weight=default 10000" \
		"io.max=$disk rbps=104857600 wbps=max riops=max wiops=9000"
}

@test "a limit that cannot be set fails create and leaves nothing" {
	while next_policy; do
		expect_refusals <<-'EOF'
			limits({cpu: {period: 100}}) => cpu
			limits({cpu: {cpus: "4000"}}) => cpus
			limits({memory: {limit: 67108864, swap: 33554432}}) => memory
		EOF
	done
	if have v1; then
		expect_refusals <<<'limits({unified: {"memory.high": "max"}}) => invalid configuration'
	else
		expect_refusals <<-'EOF'
			limits({unified: {"memory.no_such_file": "1"}}) => memory.no_such_file
			limits({unified: {"../no_such_file": "1"}}) => ../no_such_file
		EOF
	fi
}

@test "a cgroupsPath cannot lead out of the hierarchy, or name its root" {
	config ".linux.cgroupsPath = \"/../../$ID\""
	launch
	cgroup_of pids
	expect_match "$CGROUP" "^/sys/fs/cgroup(/pids)?/$ID\$"
	rt delete --force "$ID"
	expect_refusals <<-'EOF'
		.linux.cgroupsPath = "/" => names no cgroup
		.linux.cgroupsPath = "a/../.." => names no cgroup
	EOF
}

# bats test_tags=kernel
@test "one id under two roots never shares a cgroup" {
	local other=("$REDOUBT" --policy compat --root "$WORK/other")
	config 'limits({pids: {limit: 77}}) | without_namespace("pid")'
	defer "${other[@]}" delete --force "$ID"
	capture "${other[@]}" create --pid-file other.pid "$ID"
	expect "$status" 0
	rt_fails 1 "container's cgroup is not empty" create "$ID"

	# Once the first has stopped, the second starts afresh, and is out of the first one's reach.
	capture "${other[@]}" kill "$ID" KILL
	wait_until gone "$(<other.pid)"
	config .
	launch
	expect_cgroup pids.max=max
	capture "${other[@]}" kill --all "$ID" KILL
	capture "${other[@]}" delete "$ID"
	expect "$status" 0
	expect_state running
}

# bats test_tags=kernel
@test "delete ends processes that fork, with and without cgroup.kill" {
	local without
	config 'limits({pids: {limit: 30}}) | without_namespace("pid")'
	main 'for i in 1 2 3; do (set +e; while :; do (sleep 1 &); done) 2>/dev/null & done; exec probe idle'
	for without in "" cgroup.kill; do
		launch
		REDOUBT_WITHOUT=$without rt delete --force "$ID"
		expect_nothing_left
	done
}

# bats test_tags=kernel
@test "a container starts with one pid and 512 KiB" {
	[ -z "${REDOUBT_SANITIZED:-}" ] || skip "the sanitizer needs more memory"
	while next_policy; do
		config 'limits({pids: {limit: 1}, memory: {limit: 524288}}) | args(["true"])'
		rt run "$ID"
	done
}

@test "a device rule whose access is not of r, w and m is refused" {
	expect_refusals <<-'EOF'
		limits({devices: [{allow: false, type: "b", access: "a"}]}) => devices[0].access
		limits({devices: [{allow: false, type: "b", access: "rx"}]}) => devices[0].access
	EOF
}

@test "delete ends and removes a tree of cgroups that is deeper than a path can name" {
	local name
	printf -v name %0250d 0
	defer remove_cgroup "$ID"
	launch
	cgroup_of freezer
	(
		cd "$CGROUP"
		for _ in {1..20}; do mkdir "$name" side && cd "$name"; done
		echo "$PID" >cgroup.procs
	)
	rt ps --format json "$ID"
	expect_json "$output" ". == [$PID]"
	# Too few for a descriptor at each level.
	capture prlimit --nofile=20 "${RT[@]}" delete --force "$ID"
	expect "$status" 0
	expect_nothing_left
}

@test "SIGKILL and delete --force end a container with a frozen cgroup below its own" {
	local how file=cgroup.freeze frozen=1 thawed=0 child
	have v2 || file=freezer.state frozen=FROZEN thawed=THAWED
	main 'sleep 1000 & exec probe idle'
	for how in "kill $ID KILL" "delete --force $ID"; do
		launch
		cgroup_of freezer
		mkdir "$CGROUP/inner"
		child=$(grep -vx "$PID" "$CGROUP/cgroup.procs")
		echo "$child" >"$CGROUP/inner/cgroup.procs"
		echo "$frozen" >"$CGROUP/inner/$file"
		wait_until has_text "$CGROUP/inner/$file" "$frozen"
		# shellcheck disable=SC2086
		capture "${RT[@]}" $how
		poll gone "$PID" || { echo "$thawed" >"$CGROUP/inner/$file" && fail "it outlived $how"; }
		expect "$status" 0
		rt delete --force "$ID"
	done
}

@test "a cgroup is refused whose processes are outside the caller's pid namespace" {
	local top=/sys/fs/cgroup
	have v2 || top+=/unified
	[ -d "$top" ] || skip "needs a v2 hierarchy"
	mkdir "$top/$ID"
	defer remove_cgroup "$ID"
	spawn idle "$PROBE" idle
	echo "$SPAWNED" >"$top/$ID/cgroup.procs"
	config ".linux.cgroupsPath = \"/$ID\" | args([\"true\"])"
	capture unshare --pid --fork --mount-proc "${RT[@]}" run "$ID"
	if gone "$SPAWNED"; then fail "the cgroup's process was killed"; fi
	expect_in "$stderr" "container's cgroup is not empty"
}

@test "a cgroup below another container's is refused, except to a caller inside it" {
	config ".linux.cgroupsPath = \"/$ID\""
	launch
	config ".linux.cgroupsPath = \"/$ID/a/b\" | args([\"true\"])"
	rt_fails 1 "lies inside another container's" create "$ID-b"

	# As an engine in the container would, if it had no cgroup namespace.
	capture bash -ec 'for top in /sys/fs/cgroup{,/unified,/pids}/"$0"; do
		[ ! -d "$top" ] || { mkdir "$top/engine" && echo $$ >"$top/engine/cgroup.procs"; }
	done; exec "$@"' "$ID" "${RT[@]}" run "$ID-b"
	expect "$status" 0

	rt kill "$ID" KILL
	wait_until gone "$PID"
	rt_fails 1 "lies inside another container's" create "$ID-b"
}
