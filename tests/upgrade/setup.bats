#!/usr/bin/env bats
# Engines' configurations that the last release's `setup` wrote, under today's.

load helpers

set_up() { rt setup --sysroot "$WORK/host" --bindir /usr/bin "$@"; }

@test "upgrade: setup adds a new runtime to what the release wrote, and removes all of it" {
	local engine engines=(docker containerd podman crio) file
	local written=(docker/daemon.json containerd/config.toml {containers/containers,crio/crio}.conf.d/50-redoubt.conf)
	install_release
	install -D bin/redoubt host/usr/bin/redoubt
	ln -s redoubt host/usr/bin/redoubt-untrusted
	install -D -m 644 /dev/stdin host/etc/docker/daemon.json <<<'{"runtimes": {"other": {"path": "/other"}}}'
	install -D -m 644 /dev/stdin host/etc/containerd/config.toml <<<'version = 2'
	cp -r host/etc before
	for engine in "${engines[@]}"; do set_up "$engine"; done
	upgrade
	ln -s redoubt host/usr/bin/redoubt-persistent

	for engine in "${engines[@]}"; do set_up "$engine"; done
	for file in "${written[@]}"; do
		capture grep -Eo '/usr/bin/redoubt[a-z-]*' "host/etc/$file"
		expect "$file: $(sort <<<"$output" | xargs)" "$file: $(echo /usr/bin/redoubt{,-persistent,-untrusted})"
	done
	for engine in "${engines[@]}"; do set_up --remove "$engine"; done
	diff before/docker/daemon.json host/etc/docker/daemon.json
	diff before/containerd/config.toml host/etc/containerd/config.toml
	expect "$(find host/etc -name 50-redoubt.conf)" ""
}
