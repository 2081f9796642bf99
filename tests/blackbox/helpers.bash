# shellcheck shell=bash
# What every black-box test loads. Run the suite with
#
#     tests/tools/box bats tests/blackbox
#
# REDOUBT and PROBE name the programs, if they are not in build/. Work goes under TMPDIR.
#
# A test starts in $WORK, a new bundle:
#     config.json   the output of `spec`, without a terminal, running `sh -e /main.sh`
#     rootfs/       busybox and /bin/probe (programs/probe.c). Its files are hard links that all
#                   tests share: change none but etc/passwd and etc/group. Directories are its own.
#     shared/       for passing files in and out; the jq function `share` binds it on /shared
#     state/        the runtime's --root
# Every container id and cgroup name must contain $ID. After the test its containers are deleted,
# and it fails if any state, cgroup, mount or process of the runtime is left.
#
# Policies (lib/fixture.bash). $POLICY is compat, unless the test loops:
#     while next_policy [POLICY...]; do ...; done
#                               once for each (compat and hardened), in a new bundle each time
#     use_policy NAME           for what follows, in the same bundle
#     own_policy JSON           the same with a policy file of that text
# The host (lib/fixture.bash)
#     require FEATURE...        skips without v1, v2, systemd, vm, smp, x86_64, host-kernel or
#                               gvisor (see tests/gvisor/on-gvisor)
#     have FEATURE              the same as a condition
#     defer COMMAND...          runs it at clean-up, last first, after containers are deleted
#     host_mount ARG... TARGET  mount(8), undone at clean-up
#     spawn FILE COMMAND...     in the background with its output in FILE; sets $SPAWNED
#     serve KIND SOCKET         spawns a server of the probe's, with its output in SOCKET.out
#     expect_nothing_left       the check of the clean-up, with nothing deleted first
#
# Running (lib/runtime.bash). These set $status, $output, $stderr and ${lines[@]} like bats's
# `run`, but fork less, and return even if a container keeps the streams open.
#     config [JQ-OPTION...] FILTER
#                               writes config.json as FILTER of the default; lib/config.jq has
#                               shorthands. Results are cached, so pass values as arguments.
#     main SCRIPT               writes /main.sh
#     capture COMMAND...        any command and any status; "${RT[@]}" is the runtime's command
#     rt ARG...                 the runtime, which must succeed
#     rt_fails STATUS TEXT ARG...
#                               the runtime, which must exit with STATUS and TEXT on stderr
#     run_script SCRIPT         main, then `rt run $ID`
#     exec_script SCRIPT [OPTION...]
#                               `rt exec` of a script in $ID
#     launch [ID [OPTION...]]   `run --detach` of /main.sh, by default `probe idle`, until it
#                               prints "ready". Sets $PID, and $LOG to the file with its output.
#     expect_refusals <<TABLE   each row is "FILTER => TEXT": `create` must fail with TEXT, and
#                               leave nothing. A string "raw:X" becomes the bare JSON text X.
#     expect_state STATUS [ID]
#     find_keeper               sets $KEEPER to the pid of the only container's keeper
#     cgroup_of CONTROLLER [PID]
#                               sets $CGROUP to the directory of $PID's cgroup
#     expect_cgroup FILE=VALUE...
#                               in $PID's cgroup, as the host sees it
#     expect_limits NAME=VALUE...
#                               the same on v1 and v2 alike: NAME is a file that both have, memory,
#                               swap (with memory), burst or cpu (QUOTA/PERIOD); no limit is "max"
#
# Checks (lib/checks.bash). Each ends the test with what it got and what it wanted.
#     expect ACTUAL WANTED      expect_lines LINE...      expect_file FILE CONTENT
#     expect_in TEXT PART...    expect_not_in TEXT PART   expect_json TEXT JQ-CONDITION...
#     expect_match TEXT REGEX
#     wait_until COMMAND...     polls for $PATIENCE seconds; conditions that need no fork are
#                               `has_text FILE TEXT` and `gone PID`
#     slurp VARIABLE FILE       reads a file without a fork
#     fail MESSAGE...
#
# In the emulated virtual machine a program takes 50 ms to start and jq far longer, so check
# several things with one container, and one `config` or `expect_json`.

HERE=${BASH_SOURCE[0]%/*}
# shellcheck source=tests/blackbox/lib/checks.bash
. "$HERE/lib/checks.bash"
# shellcheck source=tests/blackbox/lib/fixture.bash
. "$HERE/lib/fixture.bash"
# shellcheck source=tests/blackbox/lib/runtime.bash
. "$HERE/lib/runtime.bash"

setup() {
	[[ ${REDOUBT_BOX:-} == 1 && -d ${TEMPLATE:-} ]] || fail "not in tests/tools/box"
	# Tracing the helpers' own lines is slow, and would name them instead of the test's.
	set +T
	exec </dev/null
	umask 022
	ID=test${BATS_SUITE_TEST_NUMBER}x
	WORK=$BATS_TEST_TMPDIR/w
	new_bundle compat
}

teardown() {
	[ -z "${WORK:-}" ] || clean_up
}
