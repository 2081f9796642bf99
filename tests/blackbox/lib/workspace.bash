# shellcheck shell=bash disable=SC2016
# For the tests of `workspace`, after helpers.bash. The store is state/. After a test its workspaces
# and snapshots are deleted, and it fails if anything of them is left.
#
#     new_workspace ARG...      `workspace create`; sets $W
#     small_workspace ARG...    the same on the bundle's busybox, which starts faster
#     inside STATUS SCRIPT [FLAG...]
#                               `workspace exec` of a script in $W, which must exit with STATUS.
#                               It runs under `sh -e`, where `no COMMAND` fails if COMMAND succeeds.
#     expect_result CONDITION...
#                               `expect_json` of that execution's result
#     start_inside SCRIPT [FLAG...]
#                               the same in the background, until it prints "ready" to exec.out
#     state_is STATE            a condition: what `workspace list` says of $W
#     attendant NAME            sets $PID to $W's steward, holder, keeper or init

eval "bundle_$(declare -f setup)"

setup() {
	bundle_setup
	RT=("$REDOUBT" --root "$WORK/state")
	SHARED=/run/redoubt.d
	RACKS=$WORK/state/workspaces.v1
	defer no_workspace_left
}

no_workspace_left() {
	local entry name
	for entry in "$RACKS"/all/*; do
		[ ! -e "$entry" ] || ("${RT[@]}" workspace delete "${entry##*/}") 3>&- 4>&- || return
	done
	for entry in "$RACKS"/snapshots/*.json; do
		name=${entry##*/}
		[ ! -e "$entry" ] || ("${RT[@]}" snapshot remove "${name%.json}") 3>&- 4>&- || return
	done
	LEFT=$(find "$RACKS"/* "$SHARED"/{workspaces,stewards.v1,leases.v1/*/} -mindepth 1 -maxdepth 1 2>/dev/null
		find /sys/fs/cgroup -path '*/redoubt.workspaces/*' -type d -prune) || true
	[ -z "$LEFT" ] || { echo "left behind: $LEFT" && false; }
}

new_workspace() {
	rt workspace create "$@"
	expect_match "$output" '^[a-z0-9]{20}$'
	W=$output
}

small_workspace() {
	new_workspace --rootfs rootfs "$@"
}

# `sh -e` overlooks a command that begins with "!".
NO='no() { if "$@"; then echo "succeeded: $*"; exit 99; fi; };'

inside() {
	capture "${RT[@]}" workspace exec --result "$WORK/result.json" "${@:3}" "$W" -- sh -ec "$NO $2"
	[ "$status" = "$1" ] || fail "exit status $status, not $1"
}

expect_result() {
	local result
	slurp result "$WORK/result.json" || fail "there is no result"
	expect_json "$result" "$@"
}

start_inside() {
	spawn "$WORK/exec.out" "${RT[@]}" workspace exec --result "$WORK/started.json" "${@:2}" "$W" -- sh -ec "$NO $1"
	wait_until has_text "$WORK/exec.out" ready
}

state_is() {
	[[ $("${RT[@]}" workspace list 3>&- 4>&-) =~ $W\ +$1\  ]]
}

attendant() {
	case $1 in
	init) PID=$(jq .summary.pid "$SHARED/workspaces/$W/state.json") ;;
	keeper) PID=$(od -An -td4 -j4 -N4 "$SHARED/workspaces/$W/keeper.tally") ;;
	*) PID=$(readlink "$SHARED/stewards.v1/$W/$1") ;;
	esac
	read -r PID _ <<<"$PID"
	[[ $PID =~ ^[1-9][0-9]*$ ]] || fail "it has no $1"
}
