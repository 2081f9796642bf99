#!/usr/bin/env bats
# The example policy for a GPU, with a mock one that is described as NVIDIA's tools describe theirs:
# device nodes, a library, a socket, and a hook that writes into the root.

load ../helpers
load ../own-policy

MOCK=/opt/mock-gpu

setup() {
	[ -z "${PODMAN_USER:-}" ] || skip "only root can make the device"
	mkdir -p $MOCK /etc/cdi /run/nvidia-persistenced
	echo driver >$MOCK/libcuda.so.1
	mknod -m 666 /dev/nvidia-uvm c 1 5
	python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("/run/nvidia-persistenced/socket")'
	install /dev/stdin $MOCK/hook <<-'END'
		#!/bin/sh -e
		bundle=$(/usr/bin/jq -r .bundle)
		ln -s libcuda.so.1 "$(/usr/bin/jq -r .root.path "$bundle/config.json")/usr/lib/libcuda.so"
	END
	jq -n --arg mock $MOCK '{cdiVersion: "0.5.0", kind: "example.org/gpu",
		devices: [{name: "0", containerEdits: {deviceNodes: [{path: "/dev/nvidia-uvm"}]}}],
		containerEdits: {
			hooks: [{hookName: "createContainer", path: "\($mock)/hook", env: ["PATH=/usr/bin"]}],
			mounts: [["\($mock)/libcuda.so.1", "/usr/lib/libcuda.so.1"],
				["/run/nvidia-persistenced/socket", "/run/nvidia-persistenced/socket"]]
				| map({hostPath: .[0], containerPath: .[1], options: ["ro", "nosuid", "nodev", "bind"]})
		}}' >/etc/cdi/gpu.json
}

teardown() {
	! mountpoint -q /proc/devices || umount /proc/devices
	rm -rf $MOCK /etc/cdi /run/nvidia-persistenced /dev/nvidia-uvm
}

compute() {
	podman --runtime "$1" run --pull never --rm --network none --device example.org/gpu=0 "$BUSYBOX" sh -ec \
		'head -c 4 /dev/nvidia-uvm | wc -c; cat /usr/lib/libcuda.so; test -S /run/nvidia-persistenced/socket
		awk "NR == 1 { print \$2 != 0 }" /proc/self/uid_map' 3>&-
}

@test "gpu: a device of CDI's works, by its driver's name, and root is remapped" {
	install_policy podman --policy "$EXAMPLES/gpu.json"
	refuses 'the device "/dev/nvidia-uvm"' compute redoubt-gpu

	# The mock driver is loaded, and has got the major number of /dev/zero.
	printf '%s\n' "Character devices:" "  1 nvidia-uvm" "" "Block devices:" >$MOCK/devices
	mount --bind $MOCK/devices /proc/devices
	prints $'4\ndriver\n1' compute redoubt-gpu
	refuses 'the device "/dev/nvidia-uvm"' compute redoubt-persistent
}
