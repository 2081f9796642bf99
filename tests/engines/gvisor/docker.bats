#!/usr/bin/env bats
# Docker with the runtime redoubt-gvisor.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

load ../docker/helpers
load runsc

RUNTIME=redoubt-gvisor

setup_file() {
	install_runsc
}

@test "exit codes and streams are passed on, with 127 for a missing program" {
	run -37 --separate-stderr once --interactive "$BUSYBOX" sh -c 'uname -r; cat; echo err >&2; exit 37' <<<in
	# shellcheck disable=SC2154
	expect "$output/$stderr" "$GVISOR"$'\nin/err'
	run -127 once "$BUSYBOX" no-such-program
	run -126 once "$BUSYBOX" /etc/passwd
	prints docker-init once --init "$BUSYBOX" cat /proc/1/comm
	prints 1000680000 once --user 1000680000 "$BUSYBOX" sh -c 'touch /tmp/f; stat -c %u /tmp/f >/dev/stdout'
}

@test "run -it and exec -it give a terminal of the caller's size" {
	local script='until [ "$(stty size 2>&1)" = "33 99" ]; do sleep 0.1; done; [ -t 0 ] && uname -r'
	prints "$GVISOR" in_terminal docker run --pull never --rm -it --runtime "$RUNTIME" "$BUSYBOX" sh -c "$script"
	idle box
	prints "$GVISOR" in_terminal docker exec -it -u 1000 box sh -c "$script"
}

@test "exec and a health check run on gVisor, and stop ends it politely" {
	idle box --health-cmd "uname -r | grep -x $GVISOR" --health-interval 500ms
	run -5 docker exec -i -u nobody -e WORD=hello -w /etc box sh -c 'echo $(cat) $WORD $PWD $(id -u); exit 5' <<<in
	expect "$output" "in hello /etc 65534"
	refuses "executable file not found" docker exec box no-such-program
	eventually prints healthy field box .State.Health.Status
	docker stop box
	prints 42 docker wait box
}

@test "pause, update and stats act on the workload" {
	local count=$BATS_TEST_TMPDIR/count before
	start box --memory 200m --memory-swap 200m --pids-limit 50 --volume "$BATS_TEST_TMPDIR:/data" \
		"$BUSYBOX" sh -c 'while :; do echo >>/data/count; sleep 0.02; done'
	eventually test -s "$count"
	docker pause box
	before=$(wc -c <"$count")
	sleep 0.5
	prints "$before" stat -c %s "$count"
	docker unpause box
	eventually prints "$count" find "$count" -size "+${before}c"
	docker update --memory 256m --memory-swap 256m --pids-limit 70 box
	eventually prints $'70\n268435456' docker exec box sh -c "$SHOW_PIDS_LIMIT; $SHOW_MEMORY_LIMIT"
	run -0 docker stats --no-stream --format '{{.MemUsage}}' box
	[[ $output == [1-9]*"MiB / 256MiB" ]]
}

@test "a memory hog is reported as OOMKilled" {
	start hog --memory 96m --memory-swap 96m "$BUSYBOX" sh -c 'sleep 1; dd if=/dev/zero of=/dev/null bs=300M count=1'
	prints 137 docker wait hog
	prints true field hog .State.OOMKilled
}

@test "volumes keep their owners, and cp is true both ways" {
	cd "$BATS_TEST_TMPDIR"
	mkdir data
	touch data/theirs
	chown -R 1234:2345 data
	prints 1234:2345 once --user 1234:99 --volume "$PWD/data:/data" "$BUSYBOX" \
		sh -c 'touch /data/mine; stat -c %u:%g /data/theirs'
	prints 1234:99 stat -c %u:%g data/mine

	idle box
	docker exec box sh -c 'echo first >/tmp/file; cat /tmp/file /etc/passwd'
	docker cp box:/tmp/file file
	prints first cat file
	echo second >file
	docker cp file box:/tmp/file
	prints second docker exec box cat /tmp/file
	! docker cp file box:/etc/passwd || prints second docker exec box cat /etc/passwd
	docker restart box
	prints second docker exec box cat /tmp/file
}

@test "Compose starts two services, and one finds the other by name" {
	cd "$BATS_TEST_TMPDIR"
	cat >docker-compose.yml <<-END
		services:
		  web:
		    image: $BUSYBOX
		    pull_policy: never
		    runtime: $RUNTIME
		    command: [sh, -c, "$SERVE_HELLO"]
		    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1/"], interval: 200ms, retries: 100}
		  client:
		    container_name: client
		    image: $BUSYBOX
		    pull_policy: never
		    runtime: $RUNTIME
		    command: [wget, -qO-, "http://web/"]
		    depends_on: {web: {condition: service_healthy}}
	END
	docker-compose --project-name pair up --detach
	prints 0 docker wait client
	prints hello docker logs client
}

@test "explain names the network stack, which is gVisor's own without a network" {
	idle connected
	idle alone --network none
	run -0 "$REDOUBT" --root /run/docker/runtime-runc/moby explain "$(field connected .Id)"
	expect_in "$output" "TCP/IP is the host kernel's, since"
	run -0 "$REDOUBT" --root /run/docker/runtime-runc/moby explain "$(field alone .Id)"
	expect_in "$output" "TCP/IP is its own kernel's"
}

@test "nginx serves a page" {
	start web --tmpfs /var/lib/nginx --publish 127.0.0.1:8080:80 "$DEBIAN" nginx -g 'daemon off;'
	eventually curl --fail --silent http://127.0.0.1:8080/
	expect_in "$(curl --silent http://127.0.0.1:8080/)" "Welcome to nginx"
	docker stop web
	prints 0 field web .State.ExitCode
}

@test "PostgreSQL makes a cluster on a volume, and answers" {
	prints 6 in_debian --user postgres --volume pg:/var/lib/postgresql <<-'END'
		PATH=$(echo /usr/lib/postgresql/*/bin):$PATH; export PGDATA=/var/lib/postgresql/data; cd /
		initdb --no-sync >&2
		pg_ctl --wait start >&2
		psql -qAt -c 'create table t as select generate_series(1, 3) n'
		psql -qAt -h 127.0.0.1 -c 'select sum(n) from t'
		pg_ctl stop >&2
	END
}

@test "Python runs threads and processes" {
	prints "[1, 2, 3]" once "$DEBIAN" python3 -c '
import multiprocessing
with multiprocessing.Pool(2) as pool:
    print(pool.map(abs, [-1, -2, -3]))'
}
