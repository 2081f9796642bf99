# shellcheck shell=bash
# A test's bundle, what it sets up on the host, and the clean-up. The manual is at the top of
# helpers.bash. The clean-up never calls `fail`: bats loses a result if a teardown exits.

new_bundle() {
	POLICY=$1
	RT=("$REDOUBT" --policy "$POLICY" --root "$WORK/state")
	DEFERRED=()
	HOST_MOUNTS=()
	cd / || return
	[ ! -e "$WORK" ] || mv "$WORK" "$WORK.$((++BUNDLES))"
	cp -al "$TEMPLATE" "$WORK" || return
	cd "$WORK" || return
	echo "$BASE_CONFIG" >config.json
	printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/home:/bin/false >rootfs/etc/passwd
	printf '%s\n' root:x:0: tty:x:5: nogroup:x:65534: >rootfs/etc/group
	main 'exec probe idle'
}

next_policy() {
	[ $# -gt 0 ] || set -- compat hardened
	ROUND=$((${ROUND:-0} + 1))
	if ((ROUND > $#)); then
		ROUND=0
		return 1
	fi
	if ((ROUND > 1 || CALLS > 0)); then
		clean_up || fail "the clean-up found leftovers"
		new_bundle "${!ROUND}" || fail "cannot make a bundle"
	fi
	POLICY=${!ROUND}
	RT=("$REDOUBT" --policy "$POLICY" --root "$WORK/state")
	echo "=== policy $POLICY"
}

use_policy() {
	RT=("$REDOUBT" --policy "$1" --root "$WORK/state")
}

own_policy() {
	echo "$1" >"$WORK/policy.json"
	use_policy "$WORK/policy.json"
}

have() {
	case $1 in
	v1) [ ! -e /sys/fs/cgroup/cgroup.controllers ] ;;
	v2) [ -e /sys/fs/cgroup/cgroup.controllers ] ;;
	vm) [ "${REDOUBT_VM:-}" = 1 ] ;;
	systemd) have vm && [ -d /run/systemd/system ] ;;
	smp) [ -e /sys/devices/system/cpu/cpu1 ] ;;
	gvisor) [ -n "${PLAIN_REDOUBT:-}" ] ;;
	host-kernel) ! have gvisor ;;
	x86_64) [ "$HOSTTYPE" = x86_64 ] ;;
	*) fail "unknown feature $1" ;;
	esac
}

require() {
	local feature
	for feature; do
		have "$feature" || skip "needs $feature"
	done
}

defer() {
	DEFERRED=("${*@Q}" "${DEFERRED[@]}")
}

host_mount() {
	mount "$@"
	HOST_MOUNTS+=("${*: -1}")
	defer umount --lazy "${*: -1}"
}

# A pid that has been reaped may be someone else's by now.
kill_child() {
	local stat
	if slurp stat "/proc/$1/stat" 2>/dev/null && [[ ${stat##*) } == ?" $$ "* ]]; then
		kill -KILL "$1" || true
		wait "$1" 2>/dev/null || true
	fi
}

spawn() {
	local file=$1
	shift
	: >"$file"
	"$@" <&0 >>"$file" 2>&1 3>&- 4>&- &
	SPAWNED=$!
	defer kill_child "$SPAWNED"
}

serve() {
	spawn "$2.out" "$PROBE" "$1" "$2"
	wait_until has_text "$2.out" listening
}

no_runtime_process() {
	local file words
	for file in /proc/[0-9]*/cmdline; do
		mapfile -d '' words 2>/dev/null <"$file" || continue
		[[ ${words[*]} != *"$WORK/state"* ]] || return 1
	done
}

no_state_or_cgroup() {
	LEFT=$(find /sys/fs/cgroup "$WORK/state" -name "*$ID*" -prune -print 2>/dev/null) || true
	[ -z "$LEFT" ]
}

check_leftovers() {
	local mounts line own verdict=0
	poll no_runtime_process || { echo "left behind: a process of the runtime" && verdict=1; }
	no_state_or_cgroup || { echo "left behind: $LEFT" && verdict=1; }
	mapfile -t mounts </proc/self/mounts
	for line in "${mounts[@]}"; do
		for own in "${HOST_MOUNTS[@]}"; do
			[[ $line != *" $own"[\ /]* ]] || continue 2
		done
		[[ $line != *" $WORK/"* ]] || { echo "left behind: $line" && verdict=1; }
	done
	return "$verdict"
}

expect_nothing_left() {
	check_leftovers || fail "something was left behind"
}

clean_up() {
	local entry verdict=0
	cd "$WORK" || return
	for entry in state/*"$ID"*; do
		[ -d "$entry" ] || continue
		"${RT[@]}" delete --force "${entry#state/}" 3>&- 4>&- || verdict=1
	done
	for entry in "${DEFERRED[@]}"; do
		eval "$entry" || { echo "failed at clean-up: $entry" && verdict=1; }
	done
	DEFERRED=()
	HOST_MOUNTS=()
	check_leftovers && return "$verdict"
}
