#!/usr/bin/env bats
# SIGKILL before each system call of each verb of `workspace`. The next call must clear what is
# left, no file may be lost, and a snapshot is whole or absent.

load helpers
load ../blackbox/lib/workspace

files_are_whole() {
	must workspace exec "$1" cat /work/a /work/d/b
	expect "$WHEN: $output" "$WHEN: "$'a\nb'
}

# killed_in ACTION VERB N
killed_in() {
	local arguments id
	must workspace create --rootfs rootfs
	W=$output
	must workspace exec "$W" sh -c 'echo a >a; mkdir d; echo b >d/b'
	case $2 in
	create) arguments=(create --rootfs rootfs --publish 0:80) ;;
	exec) arguments=(exec "$W" sh -c 'sleep 1000 & true') ;;
	wake) must workspace stop "$W" && arguments=(exec "$W" true) ;;
	snapshot) arguments=(snapshot "$W" ready) ;;
	*) arguments=("$2" "$W") ;;
	esac
	disturbed "$3" "$1" workspace "${arguments[@]}"
	must workspace list --quiet
	[[ $2 == delete && $output != *$W* ]] || files_are_whole "$W"
	must snapshot list --quiet
	if [ -n "$output" ]; then
		must workspace create --from ready
		files_are_whole "$output"
		must snapshot remove ready
	fi
	must workspace list --quiet
	for id in $output; do must workspace delete "$id"; done
	no_workspace_left || fail "$WHEN"
	rmdir "$RACKS"/* "$RACKS"
	expect_clean_host "$WHEN"
}

kill_everywhere() {
	note_host
	sweep "$1" killed_in "$2" "$3"
}

@test "workspace create is killed" {
	kill_everywhere 30 kill create
}

@test "any one process of workspace create is killed" {
	kill_everywhere 30 kill-caller create
}

@test "workspace exec is killed" {
	kill_everywhere 15 kill exec
}

@test "waking a workspace is killed" {
	kill_everywhere 30 kill wake
}

@test "workspace snapshot is killed" {
	kill_everywhere 20 kill snapshot
}

@test "workspace stop is killed" {
	kill_everywhere 20 kill stop
}

@test "workspace delete is killed" {
	kill_everywhere 15 kill delete
}
