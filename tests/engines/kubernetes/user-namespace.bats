#!/usr/bin/env bats
# A pod with "hostUsers: false", whose ids the kubelet chooses and the policy keeps.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

load helpers

setup_file() {
	[[ $(containerd --version) == */v2\ * ]] || return 0
	make_runtime_classes
	kubectl apply --filename "$BATS_TEST_DIRNAME/user-namespace.yaml"
	ready own-users
}

setup() {
	[[ $(containerd --version) == */v2\ * ]] || skip "needs containerd 2"
	POD_DIR=/var/lib/kubelet/pods/$(field pod/own-users .metadata.uid)
}

@test "hostUsers false: each container has the kubelet's ids, and is hardened" {
	local range container
	range=$(jq -r '.uidMappings[] | "\(.containerId) \(.hostId) \(.length)"' "$POD_DIR/userns")
	for container in web user; do
		prints "$range" inside own-users $container sh -c 'xargs </proc/self/uid_map'
	done
	expect_hardened inside own-users web
}

@test "hostUsers false: the image and the volumes keep their owners" {
	prints $'0\nhello' inside own-users user sh -ec 'stat -c %u /bin/busybox; cat /config/greeting'
	inside own-users web touch /data/root
	inside own-users user touch /data/user
	prints $'0\n1000' inside own-users web stat -c %u /data/root /data/user
	prints $'0\n1000' stat -c %u "$POD_DIR"/volumes/*empty-dir/data/{root,user}
}

@test "hostUsers false: root can write /etc/hosts, and a user the termination log" {
	inside own-users web sh -c 'echo 192.0.2.1 added >>/etc/hosts'
	inside own-users user sh -c 'echo why >/dev/termination-log'
	prints why cat "$POD_DIR"/containers/user/*
	grep -q added "$POD_DIR/etc-hosts"
}

@test "hostUsers false: the containers share a network, with a low port" {
	eventually prints hello inside own-users user wget -qO- http://127.0.0.1/
}
