#!/usr/bin/env bats
# The flags of "docker run", and what is built on it, under the hardened policy.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

load helpers

@test "exit codes, stdin, stdout and stderr are passed on" {
	run -37 --separate-stderr once --interactive "$BUSYBOX" sh -c 'cat; echo err >&2; exit 37' <<<in
	# shellcheck disable=SC2154
	expect "$output/$stderr" in/err
}

@test "a missing program gives 127, and a file that cannot run 126" {
	run -127 once "$BUSYBOX" no-such-program
	run -127 once "$BUSYBOX" /no/such/program
	run -126 once "$BUSYBOX" /etc/passwd
}

@test "a user other than root can reopen /dev/stdout" {
	prints reopened once --user 1000:1000 "$BUSYBOX" sh -c 'echo reopened >/dev/stdout'
}

@test "-it gives a terminal of the caller's size" {
	prints /dev/pts/0 in_terminal docker run --pull never --rm -it --runtime "$RUNTIME" "$BUSYBOX" sh -c "$SHOW_TERMINAL"
}

@test "--init puts docker-init first" {
	prints docker-init once --init "$BUSYBOX" cat /proc/1/comm
}

@test "-u and --group-add set the ids, large ones too" {
	prints "1000 2000 3000" once --user 1000:2000 --group-add 3000 "$BUSYBOX" sh -c 'echo $(id -u) $(id -G)'
	prints 1000680000 once --user 1000680000 "$BUSYBOX" id -u
}

@test "a bind is written through, and a read-only one is not" {
	local dir=$BATS_TEST_TMPDIR/data
	mkdir -m 700 "$dir"
	echo outside >"$dir/in"
	once --volume "$dir:/data" "$BUSYBOX" cp /data/in /data/out
	prints outside cat "$dir/out"
	prints 0:0 stat -c %u:%g "$dir/out"
	prints outside once --volume "$dir/in:/new/file:ro" "$BUSYBOX" cat /new/file
	refuses "Read-only" once --volume "$dir:/data:ro" "$BUSYBOX" touch /data/in
}

@test "a volume outlasts its container" {
	once --volume kept:/data "$BUSYBOX" sh -c 'echo kept >/data/file'
	prints kept once --volume kept:/data "$BUSYBOX" cat /data/file
}

@test "--tmpfs has its size and owner" {
	prints $'1000\n1024' once --tmpfs /work:size=1m,uid=1000 "$BUSYBOX" sh -c \
		'stat -c %u /work; echo $(($(stat -f -c "%b * %S" /work) / 1024))'
}

@test "-p publishes a low port that a user other than root serves" {
	start web --user 1000 --publish 127.0.0.1:8081:80 "$BUSYBOX" sh -c "$SERVE_HELLO"
	eventually prints hello curl --silent http://127.0.0.1:8081/
}

@test "limits reach the container" {
	prints $'50\n67108864\n50000\n0\n512' \
		once --pids-limit 50 --memory 64m --cpus 0.5 --cpuset-cpus 0 --ulimit nofile=512 "$BUSYBOX" sh -c "
			$SHOW_PIDS_LIMIT; $SHOW_MEMORY_LIMIT
			cat /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu.max 2>/dev/null | cut -d' ' -f1
			sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status
			ulimit -n"
}

@test "a memory hog is reported as OOMKilled" {
	start hog --memory 32m --memory-swap 32m "$BUSYBOX" sh -c 'sleep 1; dd if=/dev/zero of=/dev/null bs=200M count=1'
	prints 137 docker wait hog
	prints true field hog .State.OOMKilled
}

@test "--network none has only loopback, which is up" {
	prints lo once --network none "$BUSYBOX" sh -c 'ip -o link show up | cut -d: -f2 | tr -d " "'
}

@test "--network container: shares the other's loopback" {
	start web --network none "$BUSYBOX" sh -c "$SERVE_HELLO"
	eventually prints hello once --network container:web "$BUSYBOX" wget -qO- http://127.0.0.1/
}

@test "Compose starts two services, and one finds the other by name" {
	cd "$BATS_TEST_TMPDIR"
	cat >docker-compose.yml <<-END
		version: "2.4"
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

@test "docker build keeps each step's writes, with compat as the default runtime" {
	prints redoubt-compat docker info --format '{{.DefaultRuntime}}'
	DOCKER_BUILDKIT=0 docker build --tag built - <<-END
		FROM $BUSYBOX
		RUN echo one >/file && chown 1000 /file
		USER 1000
		RUN echo two >>/file
	END
	prints $'one\ntwo' once built cat /file
}
