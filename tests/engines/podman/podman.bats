#!/usr/bin/env bats
# Podman under the hardened policy. One lane runs these as root, and one rootless.

load ../helpers

RUNTIME=redoubt

pm() { podman --runtime "$RUNTIME" "$@" 3>&-; }
once() { pm run --pull never --rm --network none "$@"; }

idle() {
	pm run --pull never --detach --network none --name box "$@" "$BUSYBOX" sh -c "$IDLE"
	eventually prints ready pm logs box
}

teardown() {
	pm pod rm --all --force --time 0
	pm rm --all --force --time 0
}

@test "exit codes and streams are passed on" {
	run -37 once --interactive "$BUSYBOX" sh -c 'cat; exit 37' <<<in
	expect "$output" in
	run -127 once "$BUSYBOX" no-such-program
	run -126 once "$BUSYBOX" /etc/passwd
}

@test "-it gives a terminal" {
	prints /dev/pts/0 in_terminal podman --runtime "$RUNTIME" run --pull never --rm -it --network none "$BUSYBOX" \
		sh -c "$SHOW_TERMINAL"
}

@test "--init, -u and a volume" {
	once --volume data:/data "$BUSYBOX" sh -c 'echo kept >/data/file; chown 1000 /data/file; chmod 600 /data/file'
	prints $'podman-init\nkept' once --init --user 1000 --volume data:/data "$BUSYBOX" cat /proc/1/comm /data/file
}

@test "exec and stop" {
	idle
	run -5 pm exec --user 1000 box sh -c 'id -u; exit 5'
	expect "$output" 1000
	pm stop box
	prints 42 pm wait box
}

@test "pause and limits" {
	[ -z "${PODMAN_USER:-}" ] || skip "Podman does these only for root on cgroup v1"
	idle --memory 64m --pids-limit 50
	prints $'50\n67108864' pm exec box sh -c "$SHOW_PIDS_LIMIT; $SHOW_MEMORY_LIMIT"
	pm pause box
	prints paused pm inspect --format '{{.State.Status}}' box
	pm unpause box
	pm exec box true
}

@test "a pod's containers share a network and a host name, and publish a port" {
	pm pod create --name pod --hostname shared --publish 127.0.0.1:8080:80
	pm run --pull never --detach --pod pod "$BUSYBOX" sh -c "$SERVE_HELLO"
	eventually prints $'shared\nhello' pm run --pull never --rm --pod pod "$BUSYBOX" sh -c 'hostname; wget -qO- http://127.0.0.1/'
	prints hello curl --silent --max-time 10 http://127.0.0.1:8080/
}

@test "run, exec and a pod's containers are hardened" {
	expect_hardened once "$BUSYBOX"
	idle
	expect_hardened pm exec box
	pm pod create --name pod --network none
	expect_hardened pm run --pull never --rm --pod pod "$BUSYBOX"
}

@test "compat leaves the root file system writable" {
	RUNTIME=redoubt-compat once "$BUSYBOX" touch /file
}

@test "a refusal names the policy" {
	refuses policy once --cap-add SYS_ADMIN "$BUSYBOX" true
}
