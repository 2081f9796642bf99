# shellcheck shell=bash
# What workloads.bats asks of an engine, for Docker.

# shellcheck source=tests/engines/docker/helpers.bash
. "${BASH_SOURCE[0]%/*}/../docker/helpers.bash"

# shellcheck disable=SC2034
ENGINE=(docker)

prepare_engine() {
	"$BATS_TEST_DIRNAME/images" build
	reload_docker redoubt-suggested
}

# launch POLICY IMAGE [COMMAND...]: the container "work", whose id is then $ID.
launch() {
	local entry=()
	[ $# -le 2 ] || entry=(--entrypoint "$3")
	RUNTIME=redoubt-$1 start work --network none --env GREETING=hello --env PASSWORD=sesame \
		"${entry[@]}" "localhost/$2" "${@:4}"
	# shellcheck disable=SC2034
	ID=$(field work .Id)
}

within() {
	docker exec work "$@"
}

logs() {
	docker logs work 2>&1
}

remove() {
	docker rm --force work >/dev/null
}
