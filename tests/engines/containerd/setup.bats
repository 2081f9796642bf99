#!/usr/bin/env bats
# containerd's own reading of what `setup` wrote.

load ../helpers

CRI='plugins."io.containerd.grpc.v1.cri"'

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# Prints each runtime's program and cgroup driver, and the sandbox's image.
effective() {
	containerd --config config.toml config dump |
		sed -n 's/.*\.runtimes\.\([a-z-]*\)\]$/\1/p; s/^ *\(SystemdCgroup\|sandbox_image\) = //p' |
		grep -v '^".*pause' | xargs
}

# with_driver BOOLEAN: how effective() shows our runtimes.
with_driver() { printf "redoubt%s $1 " "" -compat -ephemeral -hardened -persistent -untrusted; }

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
	printf '%s\n' '[plugins.cri]' 'sandbox_image = "mine"' >config.toml
	"$REDOUBT" setup containerd --config config.toml
	prints "mine $(with_driver false)runc" effective
}
