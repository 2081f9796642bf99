#!/usr/bin/env bats
# A pod on a node as most users have it: Linux 6.1, cgroup v2, systemd and AppArmor.

load ../kubernetes/helpers

setup_file() {
	make_runtime_classes
	kubectl apply --filename "$BATS_TEST_DIRNAME/../kubernetes/demo.yaml"
	ready demo
}

# This kernel cannot idmap the tmpfs that the secret is on.
@test "a restricted container reads its volumes and its secret, and has its limit" {
	prints $'prepared\nhellodummy67108864' inside demo restricted sh -ec \
		"cat /data/init /config/greeting /secret/word; $SHOW_MEMORY_LIMIT"
}

@test "the pod is hardened, under redoubt's AppArmor profile" {
	expect_hardened inside demo plain
	prints "redoubt-default (enforce)" inside demo plain cat /proc/1/attr/current
}
