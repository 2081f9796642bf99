#!/usr/bin/env bats
# containerd, through the stock shim with a binary's name and through the short form.

load ../helpers

STOCK=(--runc-binary "$REDOUBT")
SHORT=(--runtime io.containerd.redoubt.v2)

teardown() {
	local id
	for id in $(ctr tasks list --quiet); do ctr tasks delete --force "$id" || true; done
	ctr containers list --quiet | xargs --no-run-if-empty ctr containers delete
}

task() { ctr tasks list | awk -v column="$1" '$1 == "box" { print $column }'; }
task_pid() { task 2; }
task_status() { task 3; }
in_task() { logged "tasks exec" --exec-id "exec$RANDOM" box "$@"; }
run_once() { logged run --rm "$@"; }

# logged COMMAND ARG...: ctr, with the container's output read from a log file. Under any runtime,
# ctr 1.6 may close its FIFOs before it has read what a short process wrote.
logged() {
	local log=$BATS_TEST_TMPDIR/output result=0
	: >"$log"
	# shellcheck disable=SC2086
	ctr $1 --log-uri "file://$log" "${@:2}" || result=$?
	cat "$log"
	return "$result"
}

start() {
	ctr run --detach "$@" "$BUSYBOX" box sleep 1000
}

check_lifecycle() {
	run -37 run_once "$@" "$BUSYBOX" once sh -c 'echo out; exit 37'
	expect "$output" out
	start --memory-limit 67108864 "$@"
	prints sleep in_task cat /proc/1/comm
	expect_in "$(ctr tasks ps box)" "$(task_pid)"
	expect_in "$(ctr tasks metrics box)" 67108864
	ctr tasks pause box
	prints PAUSED task_status
	ctr tasks resume box
	ctr tasks kill --signal KILL box
	eventually prints STOPPED task_status
	ctr tasks delete box
}

check_hardening() {
	expect_hardened run_once "$@" "$BUSYBOX" once
	start "$@"
	expect_hardened in_task
	refuses policy ctr run --rm --privileged "$@" "$BUSYBOX" refused true
}

nothing_left() {
	[ ! -e "/proc/$1" ] && prints "" find /run/containerd/runc /sys/fs/cgroup -name box
}

# When a shim dies, containerd starts another to delete the container.
check_crash() {
	local pid shim
	start "$@"
	pid=$(task_pid)
	shim=$(awk '$1 == "PPid:" { print $2 }' "/proc/$pid/status")
	expect_in "$(<"/proc/$shim/comm")" containerd-shim
	kill -KILL "$shim"
	eventually nothing_left "$pid"
}

@test "stock shim: run, exec, ps, metrics, pause, kill and delete" {
	check_lifecycle "${STOCK[@]}"
}

@test "stock shim: run and exec are hardened, and a refusal reaches the user" {
	check_hardening "${STOCK[@]}"
}

@test "stock shim: its crash leaves nothing behind" {
	check_crash "${STOCK[@]}"
}

@test "stock shim: the binary's name chooses the policy" {
	expect_unhardened run_once --runc-binary "$REDOUBT-compat" "$BUSYBOX" compat
	prints 65534 run_once --runc-binary "$REDOUBT-untrusted" "$BUSYBOX" untrusted id -u
}

@test "stock shim: a terminal" {
	run -0 in_terminal ctr run --rm --tty "${STOCK[@]}" "$BUSYBOX" once sh -c "$SHOW_TERMINAL; sleep 0.2"
	expect_in "$output" /dev/pts/0
}

@test "short form: run, exec, ps, metrics, pause, kill and delete" {
	check_lifecycle "${SHORT[@]}"
}

@test "short form: run and exec are hardened, and a refusal reaches the user" {
	check_hardening "${SHORT[@]}"
}

@test "short form: a shim's crash leaves nothing behind" {
	check_crash "${SHORT[@]}"
}
