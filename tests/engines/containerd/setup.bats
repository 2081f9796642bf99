#!/usr/bin/env bats
# containerd's own reading of what `setup` wrote.

load ../helpers

CRI='plugins."io.containerd.grpc.v1.cri"'

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# Prints each runtime's program and cgroup driver, and the sandbox's image. Only containerd 2
# shows the default of runc's driver.
effective() {
	containerd --config config.toml config dump |
		sed -n 's/.*\.runtimes\.\([a-z-]*\)\]$/\1/p; s/^ *\(SystemdCgroup\|sandbox_image\|sandbox\) = //p' |
		grep -v pause | xargs | sed 's/runc false$/runc/'
}

# with_driver BOOLEAN: how effective() shows our runtimes.
with_driver() { printf "redoubt%s $1 " "" -compat -ephemeral -gvisor -hardened -persistent -untrusted; }

@test "setup: without a configuration, runc stays beside the new runtimes" {
	"$REDOUBT" setup containerd --config config.toml
	prints "$(with_driver false)runc" effective
}

@test "setup: containerd's full default configuration, with the systemd driver" {
	containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >config.toml
	"$REDOUBT" setup containerd --config config.toml
	prints "$(with_driver true)runc true" effective
}

@test "setup: an import that replaces the CRI's settings keeps them" {
	mkdir conf.d
	printf '%s\n' 'version = 2' "imports = [\"$PWD/conf.d/*.toml\"]" >config.toml
	printf '%s\n' 'version = 2' "[$CRI]" 'sandbox_image = "mine"' >conf.d/cri.toml
	"$REDOUBT" setup containerd --config config.toml
	prints "mine $(with_driver false)runc" effective
}

@test "setup: version 1 of the format" {
	local before
	printf '%s\n' '[plugins.cri]' 'sandbox_image = "mine"' >config.toml
	# containerd 2.0 to 2.2 ignore this table.
	before=$(effective 2>/dev/null)
	"$REDOUBT" setup containerd --config config.toml
	expect "$(effective 2>/dev/null)" "${before%runc}$(with_driver false)runc"
}

@test "setup: a file without a version gets its handlers, in the table that this containerd reads" {
	local table=${CRI//\"/}
	[[ $(containerd --version) != *' '?(v)2.* ]] || table=plugins.io.containerd.cri.v1.runtime
	echo 'oom_score = -999' >config.toml
	"$REDOUBT" setup containerd --config config.toml
	# shellcheck disable=SC2094 # "dump" is a command first, and then a file
	containerd --config config.toml config dump | tr -d "'\"" >dump
	grep -F "[$table.containerd.runtimes.redoubt-untrusted.options]" dump
	grep -F "[$table.containerd.runtimes.runc]" dump
}
