# shellcheck shell=bash
# What the scripts in this directory share. Sourced, not run.

TOOLS=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
CHECKOUT=${TOOLS%/tests/tools}
REDOUBT_CACHE=${REDOUBT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/redoubt}
REDOUBT=${REDOUBT:-$CHECKOUT/build/redoubt}

# die MESSAGE: exits with 125, which tells a tool's failure from its command's.
die() {
	echo "${0##*/}: $*" >&2
	exit 125
}

# Prints the calling script's header comment and exits.
usage() {
	sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
	exit 2
}

# cached NAME RECIPE BUILDER...: prints the path of a directory in the cache,
# which "BUILDER... DIRECTORY" fills the first time. RECIPE is any text that
# determines the contents; a new one gives a new directory. Callers may race, and
# a build that was cut short starts again. Call it as dir=$(cached ...), since a
# condition around it would switch off the builder's "set -e".
cached() (
	set -e
	local dir
	dir=$REDOUBT_CACHE/$1-$(sha256sum <<<"$2" | cut -c-8)
	shift 2
	if [ ! -e "$dir.done" ]; then
		mkdir -p "$REDOUBT_CACHE"
		exec 9>"$dir.lock"
		flock 9
	fi
	if [ ! -e "$dir.done" ]; then
		rm -rf --one-file-system "$dir"
		mkdir "$dir"
		"$@" "$dir" >&2 </dev/null
		touch "$dir.done"
	fi
	echo "$dir"
)

# unpack_debs PACKAGE... DIRECTORY: the packages' files, without installing them.
# No maintainer script runs, so no daemon starts and nothing is replaced.
unpack_debs() {
	local dir=${*: -1} deb
	local download=(env -C "$dir" apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${@:1:$#-1}")
	if ! "${download[@]}"; then
		apt-get -qq update || true
		"${download[@]}"
	fi
	for deb in "$dir"/*.deb; do
		dpkg-deb --extract "$deb" "$dir"
		rm "$deb"
	done
}

# Prints the path of a static busybox. Installing one would replace the dynamic
# busybox that many machines boot with.
static_busybox() {
	local dir
	if [ -x /bin/busybox ] && ! ldd /bin/busybox >/dev/null 2>&1; then
		echo /bin/busybox
	else
		dir=$("$TOOLS/programs" busybox) && PATH=$dir/bin:$dir/usr/bin type -P busybox
	fi
}

# with_quick_jq PATH: prints PATH with a newer jq first, where one can be had. Debian 12's
# takes ten times as long to start, and tests start it often.
with_quick_jq() {
	local dir=''
	if command -v micromamba >/dev/null; then dir=$("$TOOLS/programs" jq)/bin: || return; fi
	echo "$dir$1"
}

# conda_packages PACKAGE... DIRECTORY: an environment from conda-forge.
conda_packages() {
	local dir=${*: -1}
	command -v micromamba >/dev/null || die "micromamba is needed to fetch ${*:1:$#-1}"
	rmdir "$dir"
	micromamba create --yes --quiet --override-channels --channel conda-forge \
		--prefix "$dir" "${@:1:$#-1}"
}

# npm_packages PACKAGE... DIRECTORY: Node 22 in DIRECTORY/bin, and the packages in
# DIRECTORY/node_modules. No script of theirs runs.
npm_packages() {
	local dir=${*: -1}
	conda_packages nodejs=22 "$dir"
	PATH=$dir/bin:$PATH npm install --silent --ignore-scripts --no-audit --no-fund \
		--prefix "$dir" "${@:1:$#-1}"
}

# run_mmdebstrap ARG...: the machine's apt settings are copied in because they may name a proxy.
run_mmdebstrap() {
	# shellcheck disable=SC2016
	unshare --mount --pid --fork --kill-child --mount-proc \
		mmdebstrap --quiet --skip=chroot/mount/dev,chroot/mount/sys \
		--setup-hook='apt-config dump Acquire >"$1/etc/apt/apt.conf.d/00machine"' "$@"
	rm "${*: -1}/etc/apt/apt.conf.d/00machine"
}

# unpack_suite SUITE[:ARCHITECTURE] PACKAGE... DIRECTORY: as unpack_debs, from any suite of
# Debian, and with all that the packages depend on, down to the C library.
unpack_suite() {
	local suite=${1%:*} packages=("${@:2:$#-2}") dir=${*: -1} options=()
	[[ $1 != *:* ]] || options=(--architectures="${1#*:}" --skip=check/qemu)
	run_mmdebstrap --variant=extract "${options[@]}" "${packages[@]/#/--include=}" "$suite" "$dir"
	rm -rf "$dir"/usr/share/{doc,info,locale,man}
}

# debian_tree PACKAGE... DIRECTORY: a Debian 12 system in DIRECTORY/rootfs.
debian_tree() {
	local dir=${*: -1} packages=("${@:1:$#-1}")
	run_mmdebstrap --variant=essential --dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/'{doc,info,locale}'/*' \
		--include="${packages[*]}" bookworm "$dir/rootfs"
}
