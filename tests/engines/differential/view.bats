#!/usr/bin/env bats
# The engine sees what the container sees: one everyday case a test, under Docker or Podman.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

load ../helpers

ENGINE=${DOCKER_HOST:+docker}
ENGINE=${ENGINE:-podman}
POLICIES=(persistent hardened ephemeral untrusted)

# launch POLICY ARG...: "run" under that policy.
launch() {
	echo "under $1:" >&2
	"$ENGINE" run --runtime "$("$BATS_TEST_DIRNAME/choose-runtime" "$1")" --pull never \
		--network none "${@:2}"
}

# idle POLICY: a container of that name.
idle() {
	launch "$1" --detach --name "$1" "$BUSYBOX" sh -c "$IDLE"
}

# fetch CONTAINER:PATH: prints that file.
fetch() {
	"$ENGINE" cp "$1" "$BATS_TEST_TMPDIR/fetched" && cat "$BATS_TEST_TMPDIR/fetched"
}

# build POLICY COMMAND [FLAG...]: makes localhost/built with a RUN line.
build() {
	local runtime flags=()
	runtime=$("$BATS_TEST_DIRNAME/choose-runtime" "$1")
	[ "$ENGINE" = docker ] || flags=(--runtime "$runtime" --pull=never)
	printf '%s\n' "FROM $BUSYBOX" "RUN $2" >"$BATS_TEST_TMPDIR/Dockerfile"
	DOCKER_BUILDKIT=${BUILDKIT:-0} "$ENGINE" build "${flags[@]}" --no-cache --network none \
		--tag localhost/built "${@:3}" "$BATS_TEST_TMPDIR"
}

# BuildKit ignores the default runtime, and runs the "runc" of dockerd's PATH.
build_with_buildkit() {
	install /dev/stdin /usr/local/bin/runc <<-END
		#!/bin/sh
		exec "$REDOUBT" --policy $1 "\$@"
	END
	local status=0
	BUILDKIT=1 build runc "$2" --progress plain || status=$?
	rm /usr/local/bin/runc
	return "$status"
}

require_buildkit() {
	[ "$ENGINE" = docker ] || skip "BuildKit is Docker's"
	docker buildx version || skip "this Docker has no buildx"
}

setup() {
	[ -z "${REDOUBT_VM:-}" ] || skip "too slow under emulation, where policies.bats covers the same"
}

teardown() {
	local now=()
	[ "$ENGINE" = docker ] || now=(--time 0)
	"$ENGINE" ps --all --quiet | xargs --no-run-if-empty "$ENGINE" rm --force --volumes "${now[@]}"
}

@test "cp into /tmp shows, also over a file that the container has read" {
	local policy file=$BATS_TEST_TMPDIR/file
	echo copied >"$file"
	chmod 644 "$file"
	for policy in "${POLICIES[@]}"; do
		idle "$policy"
		prints old "$ENGINE" exec "$policy" sh -ec 'cd /tmp; echo old >read; cat read; [ ! -e new ]'
		"$ENGINE" cp "$file" "$policy:/tmp/read"
		"$ENGINE" cp "$file" "$policy:/tmp/new"
		prints $'copied\ncopied\n0:0\n0:0' "$ENGINE" exec "$policy" sh -ec \
			'cd /tmp; cat read new; stat -c %u:%g read new'
	done
}

@test "cp over a file of the image that the container has read shows" {
	local policy file=$BATS_TEST_TMPDIR/file
	echo copied >"$file"
	chmod 644 "$file"
	for policy in "${POLICIES[@]}"; do
		idle "$policy"
		"$ENGINE" exec "$policy" grep nogroup /etc/group
		# Podman writes from inside the container, where that root is read-only.
		if [[ $ENGINE == podman && $policy == @(hardened|untrusted) ]]; then
			run "$ENGINE" cp "$file" "$policy:/etc/group"
			[[ $status != 0 && $output == *"read-only file system"* ]]
			"$ENGINE" exec "$policy" grep nogroup /etc/group
			continue
		fi
		"$ENGINE" cp "$file" "$policy:/etc/group"
		prints copied "$ENGINE" exec "$policy" cat /etc/group
	done
}

@test "cp out gives what the container wrote" {
	local policy
	for policy in "${POLICIES[@]}"; do
		idle "$policy"
		"$ENGINE" exec "$policy" sh -c 'echo first >/tmp/file'
		prints first fetch "$policy:/tmp/file"
		"$ENGINE" exec "$policy" sh -c 'rm /tmp/file; echo second >/tmp/file'
		prints second fetch "$policy:/tmp/file"
	done
	for policy in persistent ephemeral; do
		"$ENGINE" exec "$policy" sh -c 'echo changed >/etc/group'
		prints changed fetch "$policy:/etc/group"
	done
}

@test "cp fetches the log of a container that crashed" {
	local policy
	for policy in persistent hardened; do
		run -139 launch "$policy" --name "$policy" "$BUSYBOX" sh -c \
			'mkdir -p /var/log; echo last words >/var/log/app.log; sh -c "kill -SEGV \$\$"; exit'
		# Podman cleans up in the background, and may unmount the root under its own cp.
		pidwait --full 'podman .*container.* cleanup' || true
		prints "last words" fetch "$policy:/var/log/app.log"
	done
}

@test "commit holds what a running container wrote" {
	local policy
	for policy in persistent hardened; do
		idle "$policy"
		"$ENGINE" exec "$policy" sh -c "echo $policy >/tmp/file"
		"$ENGINE" commit --pause=true "$policy" localhost/committed
		prints "$policy" launch runc --rm localhost/committed cat /tmp/file
	done
}

@test "a build keeps what RUN wrote" {
	build persistent 'echo x >/tmp/f; echo y >/etc/f; chown 7:8 /etc/f'
	prints $'x\n7:8' launch runc --rm localhost/built sh -c 'cat /tmp/f; stat -c %u:%g /etc/f'
	build hardened 'echo z >/tmp/f'
	prints z launch runc --rm localhost/built cat /tmp/f
	refuses "Read-only file system" build hardened 'echo y >/etc/f'
}

@test "a build whose writes would be thrown away is refused" {
	[ "$ENGINE" = podman ] || skip "the steps of Docker's classic builder look like any container"
	refuses 'policy "ephemeral"' build ephemeral 'echo x >/tmp/f'
	refuses 'policy "' build untrusted 'echo x >/tmp/f'
}

@test "BuildKit keeps what RUN wrote" {
	require_buildkit
	build_with_buildkit persistent 'grep NoNewPrivs /proc/self/status >/etc/f; chown 7:8 /etc/f'
	prints $'NoNewPrivs:\t1\n7:8' launch runc --rm localhost/built sh -c \
		'cat /etc/f; stat -c %u:%g /etc/f'
	build_with_buildkit hardened 'echo z >/tmp/f'
	prints z launch runc --rm localhost/built cat /tmp/f
}

@test "BuildKit is refused where the writes would be thrown away" {
	require_buildkit
	refuses 'policy "ephemeral"' build_with_buildkit ephemeral 'echo x >/tmp/f'
}

@test "a mounted image's files have their owners" {
	local policy target=destination
	if [ "$ENGINE" = docker ]; then
		target=target
		[ "$(docker version --format '{{.Server.Version}}' | cut -d. -f1)" -ge 28 ] ||
			skip "Docker mounts images from version 28 on"
	fi
	for policy in persistent hardened ephemeral; do
		prints $'0:0\nroot:*:1::::::' launch "$policy" --rm \
			--mount "type=image,source=$BUSYBOX,$target=/image" "$BUSYBOX" \
			sh -ec 'stat -c %u:%g /image/etc/shadow; cat /image/etc/shadow'
	done
}
