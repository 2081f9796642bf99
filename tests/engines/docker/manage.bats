#!/usr/bin/env bats
# Docker's commands on a container that exists, under the hardened policy.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

load helpers

@test "exec passes on stdin, the environment, the directory and the exit code" {
	idle box
	run -5 docker exec -i -e WORD=hello -w /etc box sh -c 'echo $(cat) $WORD $PWD; exit 5' <<<in
	expect "$output" "in hello /etc"
	refuses "executable file not found" docker exec box no-such-program
}

@test "exec -it gives a terminal that another user can reopen" {
	idle box
	prints /dev/pts/0 in_terminal docker exec -it -u 1000 box sh -c "{ $SHOW_TERMINAL; } >/dev/stdout"
}

@test "exec -u sets the user, who has no capabilities" {
	idle box
	prints $'65534\nCapEff:\t0000000000000000' docker exec -u nobody box sh -c 'id -u; grep CapEff /proc/self/status'
}

@test "exec -d runs in the background, and shares the scratch space" {
	idle box
	docker exec -d box sh -c 'echo detached >/tmp/file; sleep 1000'
	eventually prints detached docker exec box cat /tmp/file
}

@test "a health check follows the container's health" {
	idle box --health-cmd 'test ! -e /tmp/ill' --health-interval 200ms --health-retries 1
	eventually prints healthy field box .State.Health.Status
	docker exec box touch /tmp/ill
	eventually prints unhealthy field box .State.Health.Status
}

@test "stop sends SIGTERM, and then SIGKILL" {
	idle polite
	start deaf "$BUSYBOX" sleep 1000
	docker stop --time 1 polite deaf
	prints $'42\n137' docker wait polite deaf
}

@test "kill sends the signal that it is given" {
	idle one
	idle two
	docker kill --signal TERM one
	docker kill two
	prints $'42\n137' docker wait one two
}

@test "pause stops the workload until unpause" {
	local count=$BATS_TEST_TMPDIR/count before
	start box --volume "$BATS_TEST_TMPDIR:/data" "$BUSYBOX" sh -c 'while :; do echo >>/data/count; sleep 0.02; done'
	eventually test -s "$count"
	docker pause box
	before=$(wc -c <"$count")
	sleep 0.5
	prints "$before" stat -c %s "$count"
	docker unpause box
	eventually prints "$count" find "$count" -size "+${before}c"
}

@test "update changes the limits that it names, and no others" {
	idle box --memory 64m --memory-swap 64m --pids-limit 50
	docker update --memory 128m --memory-swap 128m box
	prints $'50\n134217728' docker exec box sh -c "$SHOW_PIDS_LIMIT; $SHOW_MEMORY_LIMIT"
	docker update --pids-limit 70 box
	prints $'70\n134217728' docker exec box sh -c "$SHOW_PIDS_LIMIT; $SHOW_MEMORY_LIMIT"
}

@test "top and stats see the container's processes" {
	start box --memory 64m "$BUSYBOX" sleep 1000
	run -0 docker top box -o pid,args
	expect "$(xargs <<<"${lines[*]:1}")" "$(field box .State.Pid) sleep 1000"
	run -0 docker stats --no-stream --format '{{.PIDs}} {{.MemUsage}}' box
	[[ $output == "1 "*" / 64MiB" ]]
}

@test "restart gives a new process, and a restart policy retries a failure" {
	idle box
	local before
	before=$(field box .State.Pid)
	docker restart box
	eventually prints $'ready\nready' docker logs box
	[ "$(field box .State.Pid)" != "$before" ]

	start failing --restart on-failure:2 "$BUSYBOX" sh -c 'echo try; exit 1'
	eventually prints $'try\ntry\ntry' docker logs failing
}

@test "cp before start shows in the root file system and in scratch space" {
	echo copied >"$BATS_TEST_TMPDIR/file"
	docker create --pull never --runtime "$RUNTIME" --name box "$BUSYBOX" cat /etc/file /tmp/file
	docker cp "$BATS_TEST_TMPDIR/file" box:/etc/file
	docker cp "$BATS_TEST_TMPDIR/file" box:/tmp/file
	prints $'copied\ncopied' docker start --attach box
}
