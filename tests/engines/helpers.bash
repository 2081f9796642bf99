# shellcheck shell=bash
# What the tests of every engine share. tests/run starts them beside that engine.

bats_require_minimum_version 1.5.0

# shellcheck disable=SC2034
BUSYBOX=localhost/busybox:test DEBIAN=localhost/debian:test
PATIENCE=$((${REDOUBT_VM:-0} ? 120 : 30))
export BATS_TEST_TIMEOUT=$((PATIENCE * 4))

# These tests remove every container that they find, so the engine must be their own.
if [ -z "${REDOUBT_SCRATCH:-}" ]; then
	echo "start these tests with tests/run" >&2
	exit 1
fi

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

expect() {
	[ "$1" = "$2" ] || fail "--- got" "$1" "--- wanted" "$2"
}

expect_in() {
	[[ $1 == *"$2"* ]] || fail "--- got" "$1" "--- which lacks" "$2"
}

# prints TEXT COMMAND...: COMMAND succeeds, and writes exactly TEXT to standard output.
prints() {
	local got
	got=$("${@:2}") || fail "status $? from: ${*:2}" "$got" || return
	expect "${got//$'\r'/}" "$1"
}

# refuses TEXT COMMAND...: COMMAND fails, and says TEXT.
refuses() {
	local got
	! got=$("${@:2}" 2>&1) || fail "success from: ${*:2}" "$got" || return
	expect_in "$got" "$1"
}

# eventually COMMAND...: repeats it until it succeeds, and shows its last failure.
eventually() {
	local end=$((SECONDS + PATIENCE))
	until "$@" >/dev/null 2>&1; do
		[ "$SECONDS" -lt "$end" ] || { "$@"; return; }
		sleep 0.1
	done
}

# in_terminal COMMAND...: runs it on a terminal of 33 rows and 99 columns, whose input
# stays open.
in_terminal() {
	local input=$BATS_TEST_TMPDIR/terminal-input
	[ -p "$input" ] || mkfifo "$input"
	SHELL=$BASH script --quiet --return --command "stty rows 33 cols 99; ${*@Q}" /dev/null <>"$input"
}

# Scripts for a container. An engine sets the terminal's size after the start.
# shellcheck disable=SC2016,SC2034
{
	SHOW_TERMINAL='until [ "$(stty size 2>&1)" = "33 99" ]; do sleep 0.1; done; tty'
	SHOW_PIDS_LIMIT='cat /sys/fs/cgroup/pids/pids.max 2>/dev/null || cat /sys/fs/cgroup/pids.max'
	SHOW_MEMORY_LIMIT='cat /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null || cat /sys/fs/cgroup/memory.max'
	SERVE_HELLO='echo hello >/tmp/index.html; exec httpd -f -h /tmp -p 80'
	IDLE='trap "exit 42" TERM; echo ready; while :; do sleep 1000 & wait; done'
}

# expect_hardened COMMAND...: "COMMAND sh -c SCRIPT" runs in a container whose root is
# remapped and read-only, with scratch space, no_new_privs and a seccomp filter.
expect_hardened() {
	# shellcheck disable=SC2016
	prints $'remapped\nread-only\nscratch\nNoNewPrivs:\t1\nSeccomp:\t2' "$@" sh -c '
		read -r _ outside _ </proc/self/uid_map
		[ "$outside" != 0 ] && echo remapped
		touch /file 2>&1 | grep -q "Read-only" && echo read-only
		touch /tmp/file && echo scratch
		grep -E "^(NoNewPrivs|Seccomp):" /proc/self/status'
}

# expect_unhardened COMMAND...: the same container has none of what engines leave out.
expect_unhardened() {
	prints "$(awk '{ print $1, $2 }' /proc/self/uid_map)" "$@" sh -ec \
		"touch /file; awk '{ print \$1, \$2 }' /proc/self/uid_map"
}
