#!/usr/bin/env bats
# What the host has besides memory and processes: its crash handler, huge pages and CPU time.

load helpers

PATTERN=/proc/sys/kernel/core_pattern
CORE_LIMIT='awk "/core file/ { print \$5 }" /proc/self/limits'

# set_for_test FILE VALUE: a setting of the whole machine.
set_for_test() {
	defer sh -c 'echo "$1" >"$2"' - "$(<"$1")" "$1"
	echo "$2" >"$1"
}

@test "where the host has a crash handler, a core limit keeps it away and cannot be moved" {
	[ "$(ulimit -Hc)" != 0 ] || skip "the caller's hard limit on cores is 0"
	use_policy hardened
	config '.process.rlimits = []'
	echo core >pattern
	host_mount --bind pattern $PATTERN
	run_script "ulimit -c 0; $CORE_LIMIT"
	expect_lines 0
	echo '|/bin/handler' >pattern
	main 'exec probe idle'
	launch
	exec_script "ulimit -c 0; $CORE_LIMIT; ulimit -c unlimited; $CORE_LIMIT"
	expect_lines 1 1
	config 'rlimit("RLIMIT_CORE"; 4096; 4096)'
	main "$CORE_LIMIT"
	rt run "$ID-asks"
	expect_lines 4096
}

# bats test_tags=kernel
@test "a crash does not start the host's handler" {
	require vm
	ulimit -c 0
	while next_policy hardened compat; do
		set_for_test $PATTERN "|/usr/bin/touch $BATS_TEST_TMPDIR/crash-of-%h"
		config --arg name "$POLICY" '.hostname = $name'
		run_script 'ulimit -c 0; sh -c "kill -SEGV \$\$" || true'
	done
	wait_until test -e "$BATS_TEST_TMPDIR/crash-of-compat"
	[ ! -e "$BATS_TEST_TMPDIR/crash-of-hardened" ] || fail "the handler was started"
}

# bats test_tags=kernel
@test "the host's huge pages are bounded by the memory limit, under either cgroup driver" {
	require systemd
	set_for_test /proc/sys/vm/nr_hugepages 2
	use_policy hardened
	config 'limits({memory: {limit: 67108864}})'
	launch
	expect_cgroup hugetlb.2MB.max=67108864 hugetlb.2MB.rsvd.max=67108864
	config "limits({memory: {limit: 33554432}}) | .linux.cgroupsPath = \"machine.slice:redoubt:$ID-unit\""
	RT+=(--systemd-cgroup)
	launch "$ID-unit"
	expect_cgroup hugetlb.2MB.max=33554432
}

# cpu_time PID: the CPU time of a container's loops, which are children of its first process.
cpu_time() {
	local child fields sum=0
	for child in $(<"/proc/$1/task/$1/children"); do
		read -ra fields <"/proc/$child/schedstat"
		sum=$((sum + fields[0]))
	done
	echo "$sum"
}

@test "many busy loops get no more of a busy CPU than a neighbour's one" {
	local many few
	use_policy hardened
	config 'limits({cpu: {cpus: "0"}})'
	main 'for i in 1 2 3 4 5 6 7 8; do while :; do :; done & done; echo ready; wait'
	launch "$ID-many"
	local crowd=$PID
	main 'while :; do :; done & echo ready; wait'
	launch
	many=$(cpu_time "$crowd") few=$(cpu_time "$PID")
	sleep 1
	many=$(($(cpu_time "$crowd") - many)) few=$(($(cpu_time "$PID") - few))
	((many < 3 * few)) || fail "eight loops got $many ns, and one got $few"
}
