#!/usr/bin/env bats
# `docker checkpoint`, which takes a daemon with --experimental, and goes through containerd.

load helpers

setup_file() {
	docker load --quiet <"$("${BATS_TEST_DIRNAME%/*/*}/tools/redis-image")"
	keyed_policy docker movable
	keyed_policy docker unmapped '"remap": false'
	reload_docker redoubt-unmapped
}

teardown() { docker rm --force box; }

round() {
	docker run --pull never --detach --runtime "$1" --name box "$REDIS"
	fill docker exec box
	docker checkpoint create box first
	eventually prints exited docker inspect --format '{{.State.Status}}' box
	docker start --checkpoint first box
	prints "$KEPT" recall docker exec box
}

@test "a round keeps Redis's memory under compat" {
	round redoubt-compat
	docker stop box
	prints 0 docker wait box
}

@test "a round keeps Redis's memory under a hardened policy" {
	need_remap
	round redoubt-movable
	expect_hardened docker exec box
}

@test "a round keeps Redis's memory under a hardened policy without a remap" {
	round redoubt-unmapped
}
