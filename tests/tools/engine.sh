# shellcheck shell=bash
# What the with-* scripts share. Sourced, not run.

# shellcheck source=tests/tools/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# The suite of Debian whose engines run: trixie, sid or bookworm.
export REDOUBT_ENGINES=${REDOUBT_ENGINES:-trixie}

# mount_engines DIRECTORY: makes the programs that "programs engines" unpacked there
# look installed, in this box only, and ahead of any engine that the machine has.
mount_engines() {
	mount --mkdir -t overlay -o "lowerdir=$1/usr:/usr" engines /run/usr
	# In the virtual machine, the kernel's modules are a mount of their own.
	[ ! -d /usr/lib/modules ] || mount --bind /usr/lib/modules /run/usr/lib/modules
	mount --rbind --make-rprivate /run/usr /usr
	umount --lazy /run/usr
	mount -t tmpfs -o mode=755 tmpfs /usr/local/bin
	rm -rf /etc/{docker,containerd,containers,cni}
	PATH=/usr/local/bin:/usr/sbin:/usr/bin:$(dirname "$REDOUBT"):$TOOLS
	unset {http,https}_proxy {HTTP,HTTPS}_PROXY

	# Kernels come with either of iptables' back ends.
	local backend name
	for backend in nft legacy; do
		"iptables-$backend" -t nat -A OUTPUT -m addrtype --dst-type LOCAL -j RETURN 2>/dev/null || continue
		"iptables-$backend" -t nat -F OUTPUT
		for name in ip{,6}tables{,-save,-restore}; do
			ln -s "/usr/sbin/xtables-$backend-multi" "/usr/local/bin/$name"
		done
		break
	done
}

# scratch_mount DIRECTORY...: puts an empty directory of TMPDIR's file system on
# each, since engines cannot keep layers on an overlay. with_scratch removes them.
scratch_mount() {
	local dir
	for dir; do
		mkdir -p "$dir" "$REDOUBT_SCRATCH$dir"
		mount --bind "$REDOUBT_SCRATCH$dir" "$dir"
	done
}

# with_scratch ARG...: starts the calling script again in a new box, and removes its
# scratch mounts' files when that has ended. The virtual machine needs neither.
with_scratch() {
	[ "${REDOUBT_SCRATCH_OWNER:-}" != "${0##*/}" ] || return 0
	REDOUBT_SCRATCH=$(mktemp -d)
	export REDOUBT REDOUBT_SCRATCH REDOUBT_SCRATCH_OWNER=${0##*/}
	[ "${REDOUBT_VM:-}" != 1 ] || return 0
	trap 'rm -rf --one-file-system "$REDOUBT_SCRATCH"' EXIT
	"$TOOLS/box" "$0" "$@"
	exit
}

declare -A daemons

# start_daemon COMMAND...: runs it until the box ends, with a log in /var/log.
start_daemon() {
	"$@" </dev/null >"/var/log/$1.log" 2>&1 &
	daemons[$1]=$!
}

# await_daemon NAME COMMAND...: waits until COMMAND succeeds, or dies with NAME's log.
await_daemon() {
	local name=$1 end=$((SECONDS + (${REDOUBT_VM:-0} ? 300 : 90)))
	shift
	until "$@" >/dev/null 2>&1; do
		if [ "$SECONDS" -ge "$end" ] || [ ! -e "/proc/${daemons[$name]}" ]; then
			tail -n 20 "/var/log/$name.log" >&2
			die "$name did not start"
		fi
		# Under emulation, asking takes the processor from the daemon.
		sleep "${REDOUBT_VM:-0}.1"
	done
}
