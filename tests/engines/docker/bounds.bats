#!/usr/bin/env bats
# What Docker binds unasked cannot fill its disk, and its own state cannot be bound.

load helpers

FILL='dd if=/dev/zero bs=1M count=100'

@test "the files in /etc stay in step with Docker's, and writes to them are capped" {
	docker network create --internal --subnet 192.0.2.0/24 later
	idle box --memory 64m --add-host mine:192.0.2.9
	docker network connect --ip 192.0.2.7 later box
	docker exec box sh -ec 'echo 192.0.2.8 added >>/etc/hosts'
	prints 3 docker exec box grep -c '^192\.0\.2\.[789]' /etc/hosts
	docker cp box:/etc/hosts - | grep -qa added
	docker network disconnect later box
	prints 2 docker exec box grep -c '^192\.0\.2\.[789]' /etc/hosts
	refuses "No space left" docker exec box sh -c "$FILL of=/etc/hostname"
	(($(stat -c %s "$(field box .HostnamePath)") < 100))
	docker rm --force box
	docker network rm later
}

@test "under untrusted, an image's VOLUME does not lift the cap" {
	docker create --pull never --name base "$BUSYBOX" true
	docker commit --change 'VOLUME /tmp' base localhost/with-volume:test
	RUNTIME=redoubt-untrusted refuses "No space left" once localhost/with-volume:test sh -c "$FILL of=/tmp/a"
	docker rmi localhost/with-volume:test
}

@test "under hardened, an image's VOLUME is written as under runc" {
	idle box --volume /data --memory 64m
	docker exec box sh -c "$FILL of=/data/a"
	prints 104857600 stat -c %s "$(docker inspect --format '{{(index .Mounts 0).Source}}' box)/a"
}
