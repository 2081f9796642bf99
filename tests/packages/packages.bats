#!/usr/bin/env bats
# What users install: the tarball, the .deb and a clone, each built outside the checkout from its
# last commit. The tests run in order, in a box whose /usr is a throwaway overlay.

REDOUBT_SCRATCH=${REDOUBT_BOX:-} load ../engines/helpers

CHECKOUT=$(realpath "$BATS_TEST_DIRNAME/../..")
export BATS_TEST_TIMEOUT=900

setup_file() {
	chmod 755 "$BATS_RUN_TMPDIR"
	mkdir -p /run/usr/{upper,work}
	mount -t overlay -o lowerdir=/usr,upperdir=/run/usr/upper,workdir=/run/usr/work packages /usr
	git -c safe.directory='*' clone --quiet "file://$CHECKOUT" "$BATS_FILE_TMPDIR/clone"
	env -C "$BATS_FILE_TMPDIR/clone" autoreconf --install
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	unset MAKEFLAGS
}

# quietly COMMAND...: shows only the end of its output, and only if it fails.
quietly() {
	"$@" >"$BATS_TEST_TMPDIR/log" 2>&1 || fail "$(tail -n 40 "$BATS_TEST_TMPDIR/log")"
}

hardens() { REDOUBT=$1 "$CHECKOUT/tests/tools/demo"; }

@test "make distcheck passes" {
	mkdir dist
	quietly env -C dist ../clone/configure
	quietly make -j2 -C dist distcheck DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0 \
		"LOG_COMPILER=$CHECKOUT/tests/tools/as-user nobody"
}

@test "the tarball has every tracked file" {
	prints "" comm -23 <(git -C clone ls-files | grep -vE '(^|/)\.git|^\.ci/' | sort) \
		<(tar -tf dist/redoubt-*.tar.gz | cut -d / -f 2- | sort)
}

@test "the tarball builds the packages, which install" {
	mkdir -p deb/source
	tar -C deb/source --strip-components 1 -xf dist/redoubt-*.tar.gz
	quietly env -C deb/source DEB_BUILD_OPTIONS='nocheck noautodbgsym parallel=2' \
		dpkg-buildpackage --build=binary --no-sign
	prints packages findmnt --noheadings --output SOURCE --direction backward --first-only /usr
	quietly dpkg --install --no-triggers --path-include='*' deb/*.deb
	ls /usr/bin/redoubt-{compat,hardened,persistent,ephemeral,untrusted} /etc/apparmor.d/redoubt-default \
		/usr/bin/containerd-shim-redoubt{,-untrusted}-v2
	prints "redoubt-serve: /usr/bin/redoubt-serve" dpkg --search /usr/bin/redoubt-serve
	expect_in "$(dpkg --listfiles redoubt-serve)" /redoubt-serve.service
	prints "" find /etc/systemd/system -name 'redoubt*'
}

@test "the package's runtime hardens a container, and registers itself" {
	hardens /usr/bin/redoubt
	/usr/bin/redoubt setup docker --config "$BATS_TEST_TMPDIR/daemon.json"
	prints /usr/bin/redoubt-untrusted jq -r '.runtimes["redoubt-untrusted"].path' "$BATS_TEST_TMPDIR/daemon.json"
}

@test "the package's example policies install" {
	local name
	for name in dev fuse gpu sidecar; do
		/usr/bin/redoubt setup docker --config "$BATS_TEST_TMPDIR/daemon.json" \
			--policy "/usr/share/redoubt/examples/$name.json"
		prints "/usr/bin/redoubt-$name" jq -r ".runtimes[\"redoubt-$name\"].path" "$BATS_TEST_TMPDIR/daemon.json"
		rm "/usr/bin/redoubt-$name" "/etc/redoubt/policies/$name.json"
	done
}

@test "the package's man pages name every command and flag that help prints" {
	local command page flag letter missing=()
	# shellcheck source=deploy/completion/redoubt
	. /usr/share/bash-completion/completions/redoubt
	run -0 _redoubt_commands /usr/bin/redoubt
	expect_in "$output" create
	for command in "" $output; do
		[ "$command" != help ] || continue
		page=$(zcat "/usr/share/man/man8/redoubt${command:+-$command}.8.gz" | sed 's/\\f[A-Z]//g; s/\\-/-/g')
		zgrep -q "redoubt.-$command" /usr/share/man/man8/redoubt.8.gz || missing+=("$command")
		while read -r flag letter _; do
			[[ $command && $flag == --help ]] && continue
			grep -qE -- "$flag([^a-z-]|\$)" <<<"$page" || missing+=("$command $flag")
			[ "$letter" = - ] || grep -qw -- "$letter" <<<"$page" || missing+=("$command $letter")
		done < <(_redoubt_flags /usr/bin/redoubt ${command:+"$command"})
	done
	expect "${missing[*]}" ""
}

# completions WORD...: what bash offers for the last word.
# shellcheck disable=SC2031
completions() {
	COMP_WORDS=(/usr/bin/redoubt "$@") COMP_CWORD=$#
	_redoubt /usr/bin/redoubt || true
	echo "${COMPREPLY[*]}"
}

@test "the package's completion offers commands, flags, values and containers" {
	# shellcheck source=deploy/completion/redoubt
	. /usr/share/bash-completion/completions/redoubt
	prints "start state" completions sta
	prints --policy completions --pol
	prints untrusted completions --policy = u
	prints "--cpuset-cpus --cpuset-mems" completions --root run update --cpuset
	prints "containerd crio" completions setup --dry-run c
	prints json completions list -f j
	prints TERM completions kill box TE

	cd "$BATS_TEST_TMPDIR"
	"$CHECKOUT/tests/tools/busybox-rootfs" rootfs
	/usr/bin/redoubt spec
	sed -i 's/"terminal": true/"terminal": false/' config.json
	/usr/bin/redoubt --root state create box </dev/null >log 2>&1 3>&-
	prints box completions --root state delete --force b
	/usr/bin/redoubt --root state delete box
}

@test "a clone builds and installs a static runtime, which hardens a container" {
	mkdir static
	quietly env -C static ../clone/configure --enable-static-link --prefix "$PWD/prefix"
	quietly make -j2 -C static install
	expect_in "$(ldd prefix/bin/redoubt 2>&1)" "statically linked"
	hardens "$PWD/prefix/bin/redoubt"
	"$CHECKOUT/tests/tools/busybox-rootfs" bundle/rootfs
	prefix/bin/redoubt spec --bundle bundle
	sed -i 's/"terminal": true/"terminal": false/' bundle/config.json
	mkdir -p /run/systemd/system
	refuses "this build is static" prefix/bin/redoubt --systemd-cgroup run --bundle bundle box </dev/null
	quietly make -C static uninstall
	prints "" find prefix ! -type d
}
