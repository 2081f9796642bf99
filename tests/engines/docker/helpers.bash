# shellcheck shell=bash
# Short forms for Docker. Containers use the runtime $RUNTIME and no other hardening.

# shellcheck source=tests/engines/helpers.bash
. "${BASH_SOURCE[0]%/*}/../helpers.bash"

RUNTIME=redoubt

# once DOCKER-RUN-ARG...: a container in the foreground.
once() {
	docker run --pull never --rm --runtime "$RUNTIME" "$@"
}

# start NAME DOCKER-RUN-ARG...: one in the background.
start() {
	docker run --pull never --detach --runtime "$RUNTIME" --name "$@" >/dev/null
}

# idle NAME [FLAG...]: one that waits, and exits with 42 on SIGTERM.
idle() {
	start "$@" "$BUSYBOX" sh -c "$IDLE"
	eventually prints ready docker logs "$1"
}

# field NAME PATH: a value from "docker inspect".
field() {
	docker inspect --format "{{$2}}" "$1"
}

# in_debian [FLAG...] <<SCRIPT
in_debian() {
	once --interactive "$@" "$DEBIAN" bash -euc "$(cat)"
}

teardown() {
	docker ps --all --quiet | xargs --no-run-if-empty docker rm --force --volumes >/dev/null
}
