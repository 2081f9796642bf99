#!/usr/bin/env bats
# `setup`, on a mock system. The engines' own lanes show that they accept what it writes.

load helpers

CRI='plugins."io.containerd.grpc.v1.cri".containerd'
CRI3='plugins."io.containerd.cri.v1.runtime".containerd'
DAEMON=sys/etc/docker/daemon.json
TOML=sys/etc/containerd/config.toml

# put FILE <CONTENT
put() { install -D -m 644 /dev/stdin "$1"; }

new_system() {
	# shellcheck disable=SC2034
	RT=("$REDOUBT")
	install -D /dev/null sys/bin/redoubt
	ln -s redoubt sys/bin/redoubt-compat
	ln -s /bin/redoubt sys/bin/redoubt-untrusted
}

set_up() { rt setup --sysroot sys --bindir /bin "$@"; }

# left_alone ENGINE FILE TEXT [OPTION]: setup fails with TEXT, and FILE is all that there is.
left_alone() {
	cp "$2" before
	rt_fails 1 "$3" setup --sysroot sys --bindir /bin "$1" "${@:4}"
	cmp before "$2"
	expect "$(find sys/etc -type f)" "$2"
}

# round_trip ENGINE FILE: leaves what setup wrote in $WRITTEN, and FILE as it was.
round_trip() {
	cp "$2" before
	set_up --dry-run "$1"
	expect_in "$output" "Would write ${2#sys}:" /bin/redoubt-untrusted
	cmp before "$2"
	set_up "$1"
	expect_in "$output" "To take effect: systemctl re"
	slurp WRITTEN "$2"
	set_up "$1"
	expect_in "$output" "Nothing to change."
	expect_file "$2" "$WRITTEN"
	set_up --remove "$1"
	cmp before "$2"
}

@test "setup: docker keeps every other byte, the file's owner and mode, and each old version" {
	new_system
	printf '{\r\n\t"mtu":1.50e3, "runtimes": {\r\n\t\t"kata": {"path": "/k"}\r\n\t}\r\n}' | put $DAEMON
	chown 12:34 $DAEMON
	chmod 640 $DAEMON
	round_trip docker $DAEMON
	expect_json "$WRITTEN" '.runtimes | map_values(.path) == {kata: "/k", redoubt: "/bin/redoubt",
		"redoubt-compat": "/bin/redoubt-compat", "redoubt-untrusted": "/bin/redoubt-untrusted"}'
	expect_not_in "$WRITTEN" default-runtime
	cmp before $DAEMON.bak
	expect_file $DAEMON.bak.1 "$WRITTEN"
	expect "$(stat -c '%u:%g %a' $DAEMON*)" $'12:34 640\n12:34 640\n12:34 640'
}

@test "setup: docker follows a link inside the root, and keeps the user's own entries" {
	new_system
	put sys/srv/daemon.json <<<'{"runtimes": {"redoubt": {"path": "/old/redoubt", "runtimeArgs": ["--debug"]},
		"redoubt-compat": {"path": "/wrapper"}}}'
	mkdir -p sys/etc/docker
	ln -s /srv/daemon.json $DAEMON
	set_up docker
	expect_in "$output" "Kept your own definition of redoubt-compat."
	[ -L $DAEMON ]
	expect_json "$(<sys/srv/daemon.json)" '.runtimes.redoubt == {path: "/bin/redoubt", runtimeArgs: ["--debug"]}' \
		'.runtimes["redoubt-compat"].path == "/wrapper"'
}

@test "setup: the administrator's policies are registered where they have a link" {
	new_system
	put sys/etc/redoubt/policies/ci.json <<<'{}'
	put sys/etc/redoubt/policies/web.json <<<'{}'
	ln -s redoubt sys/bin/redoubt-ci
	set_up docker
	expect_in "$output" "To register the policy web, add --policy web"
	expect_json "$(<$DAEMON)" '.runtimes | has("redoubt-ci") and (has("redoubt-web") | not)'
}

@test "setup: a file that it cannot understand is left alone, with the lines to add" {
	new_system
	put $DAEMON <<<$'{\n// a comment\n}'
	left_alone docker $DAEMON "daemon.json: line 2"
	expect_in "$output" '"redoubt": {"path": "/bin/redoubt"}'
	put $DAEMON <<<'{"runtimes": []}'
	left_alone docker $DAEMON "runtimes: not a JSON object"
	rm $DAEMON
	local text reason
	while IFS='|' read -r text reason; do
		printf '%b' "$text" | put $TOML
		left_alone containerd $TOML "$reason"
		expect_in "$output" 'BinaryName = "/bin/redoubt"'
	done <<-END
		version = 2\\n[plugins|config.toml: line 2
		version = 2\\room_score = 1|line 1: a line ends with CR alone
		version =\\xc2\\xa02|line 1: a no-break space
		version = 9|version is not one from 1 to 4
		[$CRI]|needs "version = 2"
		[plugins.cri.containerd.runtimes.kata]|containerd 2.0 to 2.2 ignore the runtimes
		version = 2\\n$CRI = {snapshotter = "native"}|is written inline
		v\\0e\\0|is not UTF-8 text
	END
}

@test "setup: a mistake on the command line changes nothing" {
	new_system
	rt_fails 1 'unknown engine "lxc"' setup --sysroot sys lxc
	rt_fails 1 "/sbin/redoubt is not installed" setup --sysroot sys --bindir /sbin docker
	[ ! -e sys/etc ]
}

@test "setup: the engine's default runtime is not removed" {
	new_system
	put $DAEMON <<<'{"default-runtime": "redoubt", "runtimes": {"redoubt": {"path": "/bin/redoubt"}}}'
	left_alone docker $DAEMON "choose another default first" --remove
	rm $DAEMON
	put $TOML <<<$'version = 2\n'"$CRI.default_runtime_name = 'redoubt-compat'"
	left_alone containerd $TOML "choose another default first" --remove
}

@test "setup: containerd gets the default runtime's cgroup driver, in each version of its format" {
	local version cri
	new_system
	while read -r version cri; do
		put $TOML <<-END
			version = $version # a comment
			[$cri]
			default_runtime_name = "crun"
			runtimes.runc.options.SystemdCgroup = false
			[$cri.runtimes.crun]
			options = {systemdCgroup = true}
		END
		round_trip containerd $TOML
		expect_in "$WRITTEN" "$(<before)" \
			"[$cri.runtimes.redoubt.options]"$'\nBinaryName = "/bin/redoubt"\nSystemdCgroup = true'
	done <<<"2 $CRI"$'\n'"3 $CRI3"$'\n'"4 $CRI3"
}

@test "setup: a containerd file without a version gets the tables of containerd 1 and of 2" {
	new_system
	put $TOML <<<'oom_score = -999'
	round_trip containerd $TOML
	expect_in "$WRITTEN" "[plugins.cri.containerd.runtimes.redoubt]" "[$CRI3.runtimes.redoubt]"
}

@test "setup: an empty containerd file with a byte order mark stays valid" {
	new_system
	printf '\xef\xbb\xbf' | put $TOML
	set_up containerd
	set_up containerd
	expect_in "$output" "Nothing to change."
}

@test "setup: containerd's files must agree on a version before 3" {
	local import=sys/etc/containerd/more.toml
	new_system
	put $TOML <<<$'version = 2\nimports = ["more.toml"]'
	put $import <<<'version = 3'
	rt_fails 1 "more.toml: its version is not 2" setup --sysroot sys --bindir /bin containerd
	put $import <<<"[$CRI3]"
	rt_fails 1 'needs "version = 3"' setup --sysroot sys --bindir /bin containerd
	expect_not_in "$(cat $TOML $import)" redoubt
}

@test "setup: containerd without a file keeps runc, and is without one again afterwards" {
	new_system
	set_up containerd
	expect_in "$(<$TOML)" $'\nversion = 2\n' "[$CRI.runtimes.runc]" "SystemdCgroup = false"
	set_up containerd
	expect_in "$output" "Nothing to change."
	set_up --remove containerd
	[ ! -e $TOML ]
}

@test "setup: containerd gets a drop-in only where imports are merged" {
	local imports=sys/etc/containerd/conf.d
	new_system
	put $TOML <<<$'version = 2\nimports = ["conf.d/*.toml"]'
	put $imports/gpu.toml <<<$'version = 2\n'"[$CRI.runtimes.runc.options]"$'\nSystemdCgroup = true'
	round_trip containerd $imports/gpu.toml
	expect_in "$WRITTEN" "[$CRI.runtimes.redoubt]"
	expect "$(ls -A $imports)" gpu.toml

	sed -i 's/= 2/= 3/' $TOML
	set_up containerd
	expect_in "$(<$imports/50-redoubt.toml)" "version = 3" "[$CRI3.runtimes.redoubt]" "SystemdCgroup = true"
	expect_not_in "$(cat $TOML $imports/gpu.toml)" redoubt
	set_up --remove containerd
	expect "$(ls -A $imports)" gpu.toml
}

@test "setup: podman's drop-in adds to the runtimes that get a log" {
	local drop_ins=sys/etc/containers/containers.conf.d
	new_system
	put sys/etc/containers/containers.conf <<<$'[engine]\nruntime_supports_json = ["mine"]'
	put $drop_ins/10.conf <<<'engine.runtime_supports_json = ["more", {append = true}]'
	set_up podman
	expect_in "$(<$drop_ins/50-redoubt.conf)" 'redoubt-compat = ["/bin/redoubt-compat"]' \
		'runtime_supports_json = ["mine", "more", "redoubt", "redoubt-compat", "redoubt-untrusted"]'
	set_up podman
	expect_in "$output" "Nothing to change."
	set_up --remove podman
	expect "$(ls -A $drop_ins)" 10.conf
}

@test "setup: crio's drop-in takes the default runtime's monitor, and leaves no backup among drop-ins" {
	local drop_ins=sys/etc/crio/crio.conf.d
	new_system
	put $drop_ins/10-crio.conf <<-END
		[crio.runtime]
		default_runtime = "runc"
		[crio.runtime.runtimes.crun]
		monitor_path = "/other"
		[crio.runtime.runtimes.runc]
		monitor_path = "/usr/libexec/crio/conmon"
	END
	set_up crio
	expect_in "$(<$drop_ins/50-redoubt.conf)" "[crio.runtime.runtimes.redoubt-untrusted]" \
		'runtime_path = "/bin/redoubt-untrusted"' 'monitor_path = "/usr/libexec/crio/conmon"'
	set_up --remove crio
	expect "$(ls -A $drop_ins)" 10-crio.conf
}
