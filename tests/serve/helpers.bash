# shellcheck shell=bash disable=SC2034
# What every test of the job service loads. Run the suite with
#
#     tests/tools/box bats tests/serve
#
# A test starts in an empty directory with a tokens file for alice, bob and carol. It fails if its
# service does not end cleanly, or leaves a process or a sandbox behind once its workspaces are put away.
#
#     start [FLAG...]           the service, on 127.0.0.1:8750, with only sh; sets $MASTER
#     launch FLAG...            the service with no other flags
#     stop                      SIGTERM, and its exit status must be 0
#     crash [PID]               SIGKILL to the master or to PID, until the service has gone
#     call METHOD PATH [CURL-ARG...]
#                               as $CLIENT (alice); sets $CODE, $BODY and $HEADERS
#     run_job JSON, run_sh CODE with ?wait=true, which must give 200
#     submit CODE               sh, which must give 202; sets $JOB
#     await JOB                 reads the job once it has ended
#     await_program NAME        until a job runs a program of that name
#     answered CODE [JQ-CONDITION...]
#     metric_is NAME VALUE
#     health_is STATUS          what /healthz says, with the code that goes with it
#     refused FLAG...           the service must not start; sets $output
#     small_disk DIR SIZE       a tmpfs until the test ends; fill DIR leaves no room on it
#     example LANGUAGE PAGE     the blocks in that language of a page in docs/
#     client SCENARIO [ARG...]  a function of clients.py; crowd SCENARIO, of crowds.py
#
# The checks are those of the black-box suite.

HERE=${BASH_SOURCE[0]%/*}
# shellcheck source=tests/blackbox/lib/checks.bash
. "$HERE/../blackbox/lib/checks.bash"

REDOUBT=${REDOUBT:-$HERE/../../build/redoubt}
SERVE=${REDOUBT%/*}/redoubt-serve
ROGUE=${REDOUBT%/*}/tests/serve/rogue
PATIENCE=$((${REDOUBT_VM:-0} ? 120 : 30))
URL=http://127.0.0.1:8750
CLIENT=alice

setup() {
	[ "${REDOUBT_BOX:-}" = 1 ] || fail "not in tests/tools/box"
	set +T
	cd "$BATS_TEST_TMPDIR" || return
	[ -p "$BATS_SUITE_TMPDIR/silence" ] || mkfifo "$BATS_SUITE_TMPDIR/silence"
	printf '%s token-of-%s-0123456789\n' alice alice bob bob carol carol >tokens
	chmod 600 tokens
	echo '{"languages": {"sh": {"file": "main.sh", "command": ["sh", "main.sh"]}}}' >sh.json
	MASTER=
	DISKS=()
}

# bats would lose a test whose teardown exits, so its checks are in a subshell.
teardown() {
	((${#DISKS[@]} == 0)) || umount --lazy "${DISKS[@]}"
	{ [ -z "${MASTER:-}" ] || stop; } && "$SERVE" put-away --state state &&
		(wait_until nothing_runs && wait_until none_named redoubt-clerk && expect "$(sandboxes)" '')
}

none_named() { ! pgrep --exact --runstates DRST "$1" >/dev/null; }
nothing_runs() { none_named redoubt-serve && none_named redoubt-usher; }
sandboxes() { find /run -name setup.json; }
front() { pgrep --parent "$MASTER" --uid $((0x7fff0000)); }
workers() { pgrep --parent "$MASTER" --uid 0 --exact redoubt-serve; }
is_up() { has_text out 'listening on' || gone "$MASTER"; }

launch() {
	: >out
	"$SERVE" "$@" >out 2>log 3>&- &
	MASTER=$!
	wait_until is_up
	has_text out 'listening on' || fail "$(cat log)"
}

start() {
	launch --listen 127.0.0.1:8750 --state state --tokens tokens --languages sh.json \
		--workers 2 --pool 1 --drain 0 "$@"
}

stop() {
	local pid=$MASTER
	MASTER=
	gone "$pid" || kill "$pid"
	wait "$pid" || (fail "the service ended with status $?" "$(cat log)")
}

crash() {
	kill -KILL "${1:-$MASTER}"
	wait "$MASTER" && fail "the service ended with status 0"
	MASTER=
	wait_until nothing_runs
}

call() {
	: >body
	CODE=$(curl --silent --show-error --max-time "$PATIENCE" --request "$1" --output body \
		--dump-header headers --write-out '%{http_code}' \
		--header "Authorization: Bearer token-of-$CLIENT-0123456789" "${@:3}" "$URL$2")
	slurp BODY body
	slurp HEADERS headers
}

answered() {
	[ "$CODE" = "$1" ] || fail "--- got $CODE, not $1" "$BODY" "$(cat log)"
	[ $# = 1 ] || expect_json "$BODY" "${@:2}"
}

run_job() {
	call POST '/v1/jobs?wait=true' --data-binary "$1"
	answered 200
}

sh_job() {
	local code=${1//\\/\\\\}
	echo "{\"language\": \"sh\", \"code\": \"${code//\"/\\\"}\"${2:+, $2}}"
}

run_sh() { run_job "$(sh_job "$@")"; }

submit() {
	call POST /v1/jobs --data-binary "$(sh_job "$@")"
	answered 202
	[[ $BODY =~ \"id\":\"([0-9a-f]+)\" ]]
	JOB=${BASH_REMATCH[1]}
}

await() { call GET "/v1/jobs/$1?wait=true"; }
await_program() { wait_until pgrep --exact "$1" >/dev/null; }

metric_is() {
	call GET /metrics
	[[ $BODY$'\n' == *$'\n'"redoubt_$1 $2"$'\n'* ]]
}

health_is() {
	call GET /healthz
	[ "$BODY" = "{\"status\":\"$1\"}" ] || return 1
	if [ "$1" = ok ]; then answered 200; else answered 503; fi
}

refused() {
	run timeout "$PATIENCE" "$SERVE" --listen unix:socket --state state --languages sh.json "$@"
	# shellcheck disable=SC2154
	[ "$status" = 1 ] || fail "the service ended with status $status" "$output"
}

small_disk() {
	mkdir -p "$1"
	mount -t tmpfs -o "size=$2" tmpfs "$1"
	DISKS+=("$PWD/$1")
}

fill() { cat /dev/zero >>"$1/filler" 2>/dev/null || true; }

example() {
	awk -v open="\`\`\`$1" '/^```/ { inside = $0 == open; next } inside' "$HERE/../../docs/$2"
}

client() { python3 -B "$HERE/clients.py" "$@"; }
crowd() { python3 -B "$HERE/crowds.py" "$@"; }
