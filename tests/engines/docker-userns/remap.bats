#!/usr/bin/env bats
# A daemon with --userns-remap sends its own id mappings, which the policy keeps.

load ../docker/helpers

@test "the daemon's range is used, and files are root's" {
	prints $'0 200000 65536\n0' once "$BUSYBOX" sh -c 'xargs </proc/self/uid_map; stat -c %u /bin/busybox'
}

@test "a volume gets the daemon's ids on disk" {
	once --volume ids:/data "$BUSYBOX" touch /data/file
	prints 200000 stat -c %u "$(docker volume inspect --format '{{.Mountpoint}}' ids)/file"
}

@test "a container joins another's network" {
	start web "$BUSYBOX" sh -c "$SERVE_HELLO"
	eventually prints hello once --network container:web "$BUSYBOX" wget -qO- http://127.0.0.1/
}

@test "run and exec are hardened" {
	expect_hardened once "$BUSYBOX"
	idle box
	expect_hardened docker exec box
}
