#!/usr/bin/env bats
# The box's bounds hold. Each load here is small enough to be harmless without them.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

bats_require_minimum_version 1.5.0
BOX=$BATS_TEST_DIRNAME/../box

@test "the command has its streams, its status and the box's mark" {
	run -3 "$BOX" sh -c 'cat; echo "$REDOUBT_BOX"; exit 3' <<<in
	[ "$output" = $'in\n1' ]
}

@test "the pid bound holds, even if the inside lifts its own" {
	local loop='
		for file in /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max; do echo max | tee $file; done
		for i in $(seq 60); do sleep 60 >/dev/null 2>&1 & done; echo all started'
	BOX_PIDS=40 run ! "$BOX" sh -c "$loop"
	[[ $output == *"Cannot fork"* ]]
	run -0 "$BOX" sh -c "$loop"
}

@test "the memory bound holds" {
	BOX_MEMORY=32M run -137 "$BOX" dd if=/dev/zero of=/dev/null bs=100M count=1
	run -0 "$BOX" dd if=/dev/zero of=/dev/null bs=100M count=1
}

@test "the time bound holds" {
	BOX_SECONDS=1 run -137 "$BOX" sleep 30
}

@test "a bound that cannot be set keeps the command from running" {
	BOX_MEMORY=plenty run -125 "$BOX" touch "$BATS_TEST_TMPDIR/ran"
	[ ! -e "$BATS_TEST_TMPDIR/ran" ]
}

@test "the inside can make a cgroup with limits" {
	run -0 "$BOX" sh -ec '
		cd /sys/fs/cgroup/pids 2>/dev/null || cd /sys/fs/cgroup
		mkdir child; echo 7 >child/pids.max; cat child/pids.max'
	[ "$output" = 7 ]
}

@test "writes to /etc and /run stay inside, and loopback is the only network" {
	run -0 "$BOX" sh -ec 'touch /etc/box-test /run/box-test; ls /sys/class/net'
	[ "$output" = lo ]
	[ ! -e /etc/box-test ] && [ ! -e /run/box-test ]
}

@test "the name server is loopback, and the machine's setting stays" {
	local before
	before=$(cat /etc/resolv.conf)
	run -0 "$BOX" cat /etc/resolv.conf
	[ "$output" = "nameserver 127.0.0.1" ]
	[ "$(cat /etc/resolv.conf)" = "$before" ]
}

@test "a frozen process ends with the box, and no cgroup is left" {
	"$BOX" sh -ec '
		cd /sys/fs/cgroup/freezer 2>/dev/null || cd /sys/fs/cgroup
		mkdir frozen; sleep 60 & echo $! >frozen/cgroup.procs
		echo FROZEN >frozen/freezer.state || echo 1 >frozen/cgroup.freeze' &
	local box=$!
	wait $box
	[ -z "$(find /sys/fs/cgroup -name "box.$box.*" 2>/dev/null)" ]
}

@test "as-user drops root, and can read the checkout" {
	run -0 "$BATS_TEST_DIRNAME/../as-user" nobody sh -ec 'id -un; grep CapEff /proc/self/status; test -r "$1"' - "$BOX"
	[ "$output" = $'nobody\nCapEff:\t0000000000000000' ]
}
