#!/usr/bin/env bats
# Containers with a user namespace of Podman's, whose root it shows on a path that all of them use.

load ../helpers

pm() { podman --runtime redoubt "$@" 3>&-; }

# As udev leaves it. The node is the box's own.
setup() { chmod 666 /dev/fuse; }
teardown() { pm rm --all --force --time 0; }

@test "each container's scratch space is saved into its own layer" {
	local flags=(--pull never --network none --uidmap 0:1000:2000 --gidmap 0:1000:2000)
	pm run "${flags[@]}" --name first "$BUSYBOX" sh -c 'echo run >>/tmp/first; cat /tmp/first'
	prints "" pm run "${flags[@]}" --rm "$BUSYBOX" ls -A /tmp
	expect "$(pm cp first:/tmp/first - | tar -xO)" run
	prints $'run\nrun' pm start --attach first
}
