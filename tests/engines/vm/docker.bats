#!/usr/bin/env bats
# Docker as most users have it: Linux 6.1, cgroup v2, systemd and AppArmor.

load ../docker/helpers

@test "limits are set through systemd, and outlast a reload" {
	prints "systemd 2" docker info --format '{{.CgroupDriver}} {{.CgroupVersion}}'
	idle box --memory 64m --pids-limit 50
	systemctl is-active "docker-$(field box .Id).scope"
	systemctl daemon-reload
	prints $'50\n67108864' docker exec box sh -c "$SHOW_PIDS_LIMIT; $SHOW_MEMORY_LIMIT"
	docker stop box
	prints 42 docker wait box
}

@test "a volume keeps its ids, and a file copied in before the start shows" {
	echo copied >"$BATS_TEST_TMPDIR/file"
	docker create --pull never --runtime "$RUNTIME" --name box --volume ids:/data "$BUSYBOX" cp /etc/file /data
	docker cp "$BATS_TEST_TMPDIR/file" box:/etc/file
	docker start --attach box
	prints "0:0 7" stat -c "%u:%g %s" /var/lib/docker/volumes/ids/_data/file
}

@test "run and exec are hardened, under redoubt's AppArmor profile" {
	idle box
	expect_hardened docker exec box
	prints $'redoubt-default (enforce)\nredoubt-default (enforce)' \
		docker exec box cat /proc/1/attr/current /proc/self/attr/current
}
