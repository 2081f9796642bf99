# shellcheck shell=bash
# For tests of `explain ID`. Loaded after helpers.
#
#     as_engine [ID]       creates and starts /main.sh in separate calls, waits for its end and
#                          deletes it. Its output is then in $SAID.
#     explain ARG...       `explain`, with neither --root nor --policy

as_engine() {
	local id=${1:-$ID} log
	rt create --pid-file "$WORK/pid" "$id"
	log=$CAPTURED.out
	slurp PID "$WORK/pid"
	rt start "$id"
	wait_until gone "$PID"
	rt delete "$id"
	# shellcheck disable=SC2034
	slurp SAID "$log"
}

explain() {
	capture "$REDOUBT" explain "$@"
	expect "$status" 0
}
