#!/usr/bin/env bats
# What is stored of a container may be damaged, or tell of a process that has gone.

load helpers

edit_record() {
	jq -c "$2" "state/$ID/$1" >edited
	cp edited "state/$ID/$1"
}

@test "with either file of its record damaged, a running container is listed and removed" {
	local file damage
	use_policy hardened
	note_host
	for file in state.json setup.json; do
		for damage in 'truncate -s 0' 'truncate -s -9' 'shred -xn 1' 'sed -i s/cgroup/x/g' rm; do
			WHEN="$damage $file"
			must run --detach "$ID"
			$damage "state/$ID/$file"
			must list --quiet
			expect "$output" "$ID"
			must delete --force "$ID"
			expect_clean_host "$WHEN"
		done
	done
}

@test "with both damaged, delete says what it cannot find, and the ids stay leased" {
	local leases
	use_policy hardened
	launch
	cp -a "state/$ID" saved
	truncate -s 5 "state/$ID"/*.json
	rt list --quiet
	expect "$output" "$ID"
	must delete --force "$ID"
	expect_in "$stderr" "the record is unreadable"
	leases=("$LEASES"/[0-9]*/*)
	[ -L "${leases[0]}" ] || fail "the range of a running process was released"
	cp -aT saved "state/$ID"
}

@test "a record of a later release is left alone" {
	launch
	cp "state/$ID/state.json" saved
	edit_record state.json '.version = 2'
	rt_fails 1 "later release" state "$ID"
	rt_fails 1 "later release" delete --force "$ID"
	! gone "$PID" || fail "the container was ended"
	cp saved "state/$ID/state.json"
}

@test "a recycled pid is never signalled" {
	local command
	launch
	rt kill "$ID" KILL
	wait_until gone "$PID"
	# Start times count in hundredths of a second.
	sleep 0.02
	spawn bystander "$PROBE" idle
	wait_until has_text bystander ready
	edit_record state.json ".summary.pid = $SPAWNED"

	expect_state stopped
	for command in "kill $ID KILL" "kill $ID USR1" "pause $ID" "exec $ID true" "start $ID"; do
		# shellcheck disable=SC2086
		capture "${RT[@]}" $command
		[ "$status" != 0 ] || fail "$command succeeded"
	done
	rt kill --all "$ID" KILL
	rt delete --force "$ID"
	! gone "$SPAWNED" || fail "the bystander was killed"
	expect_file bystander ready
}
