#!/usr/bin/env bats
# A pod through containerd's CRI, on a node as most users have it: Linux 6.1, cgroup v2, systemd
# and AppArmor. The runtime is the build that the Kubernetes installer copies.

load ../kubernetes/helpers

NODE=$REDOUBT_SCRATCH/node
SOCKET=/run/node/containerd.sock

cri() { "$TOOLS/cri-pod" $SOCKET "$@"; }

start_containerd() {
	local cri='plugins."io.containerd.grpc.v1.cri"'
	echo '{"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "loopback"}, {"type": "ptp",
		"ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}]}' >"$NODE/cni/10-test.conflist"
	cat >"$NODE/config.toml" <<-END
		version = 2
		disabled_plugins = ["io.containerd.snapshotter.v1.aufs"]
		grpc = { address = "$SOCKET" }
		[$cri]
		sandbox_image = "localhost/pause:test"
		restrict_oom_score_adj = true
		cni = { bin_dir = "/usr/lib/cni", conf_dir = "$NODE/cni" }
		[$cri.containerd.runtimes.runc]
		runtime_type = "io.containerd.runc.v2"
		options = { SystemdCgroup = true }
	END
	/opt/redoubt/bin/redoubt setup containerd --config "$NODE/config.toml"
	containerd --config "$NODE/config.toml" </dev/null >/var/log/containerd.log 2>&1 3>&- &
	echo $! >"$NODE/pid"
	eventually grep -q "successfully booted" /var/log/containerd.log
}

# As the kubelet leaves them for a pod whose fsGroup is 2000.
make_volumes() {
	mkdir -p "$1"/{data,config,secret}
	mount -t tmpfs secret "$1/secret"
	printf hello >"$1/config/greeting"
	printf dummy >"$1/secret/word"
	chgrp -R 2000 "$1"
	chmod 2777 "$1/data"
	chmod 440 "$1/secret/word"
}

setup_file() {
	local images image volumes=/var/lib/kubelet/pods/uid/volumes
	images=$("$TOOLS/small-images")
	mkdir -p "$NODE"/{cni,containerd,kubelet}
	mount --mkdir --bind "$NODE/containerd" /var/lib/containerd
	mount --mkdir --bind "$NODE/kubelet" /var/lib/kubelet
	cp -r "${REDOUBT%/*}/node-tree" /opt/redoubt
	start_containerd
	for image in busybox pause; do
		ctr --address $SOCKET --namespace k8s.io images import "$images/$image.tar"
	done
	make_volumes $volumes
	cri start redoubt /kubepods.slice $volumes >"$NODE/ids"
}

setup() { read -r POD RESTRICTED PLAIN <"$NODE/ids"; }
teardown_file() { kill "$(<"$NODE/pid")"; }

# This kernel cannot idmap the tmpfs that the secret is on.
@test "CRI: a restricted container reads its volumes and its secret, and has its limit" {
	prints $'1000\nprepared\nhellodummy67108864' cri exec "$RESTRICTED" sh -ec \
		"id -u; cat /data/init /config/greeting /secret/word; $SHOW_MEMORY_LIMIT"
	systemctl is-active "cri-containerd-$RESTRICTED.scope"
}

@test "CRI: the pod is hardened, under redoubt's AppArmor profile" {
	expect_hardened cri exec "$PLAIN"
	prints "helloredoubt-default (enforce)" cri exec "$PLAIN" cat /etc/greeting /proc/1/attr/current
}

@test "CRI: removing the pod leaves none of its cgroups" {
	cri remove "$POD"
	eventually prints "" find /sys/fs/cgroup -name 'cri-containerd-*'
}
