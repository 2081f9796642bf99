# shellcheck shell=bash
# Running the runtime as the ordinary user "nobody". Load it after helpers.bash.

NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# Gives the bundle to nobody, with the config of `spec --rootless`, and runs the runtime as nobody.
become_nobody() {
	"${NOBODY[@]}" unshare --user true || skip "ordinary users cannot make user namespaces here"
	# The checkout may be where nobody cannot reach.
	cp "$REDOUBT" redoubt
	rm config.json
	chown 65534:65534 . state rootfs rootfs/{home,run,tmp}
	RT=("$@" "${NOBODY[@]}" "$WORK/redoubt" "${RT[@]:1}")
	rt spec --rootless
	slurp BASE_CONFIG config.json
}

# Makes the cgroup /user-$ID nobody's, with a child for the caller, as a service manager would.
delegate_cgroup() {
	local root roots=(/sys/fs/cgroup/*/) controller
	have v1 || roots=(/sys/fs/cgroup/)
	DELEGATED=()
	for root in "${roots[@]}"; do
		[ -L "${root%/}" ] || DELEGATED+=("${root}user-$ID")
	done
	[ ! -e /sys/fs/cgroup/cpuset/tasks ] || echo 1 >/sys/fs/cgroup/cpuset/cgroup.clone_children
	mkdir -p "${DELEGATED[@]/%//caller}"
	defer poll find "${DELEGATED[@]}" -depth -type d -delete
	if have v2; then
		for controller in pids memory cpu; do
			echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control
			echo "+$controller" >"${DELEGATED[0]}/cgroup.subtree_control"
		done
	fi
	chown -R 65534:65534 "${DELEGATED[@]}"
}

in_delegated_cgroup() {
	local dir
	for dir in "${DELEGATED[@]}"; do echo 0 >"$dir/caller/cgroup.procs"; done
	exec "$@"
}
