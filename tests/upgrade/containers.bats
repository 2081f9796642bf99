#!/usr/bin/env bats
# Containers, leases, policies and an audit log that the last release made, under today's program.

load helpers

LEASES=/run/redoubt.d/leases.v1

# under POLICY: the release is installed, and gives containers that policy.
under() {
	install_release
	settle config.json <<<"{\"version\": 1, \"policy\": \"$1\", \"audit_log\": \"$WORK/audit.log\"}"
}

first_host_id() { awk '{ print $2; exit }' "/proc/$1/uid_map"; }

expect_log() { expect_json "$(jq -cRn '[inputs | fromjson]' audit.log)" "$@"; }

@test "upgrade: a running container is listed, entered, updated, paused, signalled and deleted" {
	local before
	while next_policy compat hardened ephemeral; do
		under "$POLICY"
		config 'tmpfs("/mnt"; "") | .annotations = {mine: "é"} | limits({memory: {limit: 67108864}})'
		main 'echo kept >/mnt/file; exec probe idle'
		launch
		rt state "$ID"
		before=$output
		exec_script 'grep -E "^(Uid|Cap|NoNew|Seccomp:)" /proc/self/status; cat /proc/self/uid_map'
		local confinement=$output
		upgrade

		rt state "$ID"
		expect_json "$output" "contains($before)"
		rt list --format json
		expect_json "$output" "map([.id, .status, .pid]) == [[\"$ID\", \"running\", $PID]]"
		exec_script 'grep -E "^(Uid|Cap|NoNew|Seccomp:)" /proc/self/status; cat /proc/self/uid_map /mnt/file'
		expect "$output" "$confinement"$'\nkept'
		rt ps --format json "$ID"
		expect_json "$output" ". == [$PID]"
		rt explain "$ID"
		expect_in "$output" "$POLICY"
		rt update --memory 48m --pids-limit 33 "$ID"
		rt events --stats "$ID"
		expect_json "$output" '.data.pids.limit == 33' '.data.memory.usage.limit == 50331648'
		rt pause "$ID"
		expect_state paused
		rt resume "$ID"
		rt kill "$ID" TERM
		wait_until gone "$PID"
		expect_state stopped
		rt delete "$ID"
		expect_nothing_left
	done
}

@test "upgrade: a paused container resumes, a created one starts, and a stopped one is deleted" {
	while next_policy; do
		under "$POLICY"
		launch "$ID-stopped"
		rt kill "$ID-stopped" KILL
		wait_until gone "$PID"
		launch "$ID-paused"
		rt pause "$ID-paused"
		rt create "$ID-created"
		local log=$CAPTURED.out
		rt create "$ID-unwanted"
		upgrade

		expect_state paused "$ID-paused"
		rt resume "$ID-paused"
		rt exec "$ID-paused" true
		expect_state created "$ID-created"
		rt start "$ID-created"
		wait_until has_text "$log" ready
		rt exec "$ID-created" true
		expect_state stopped "$ID-stopped"
		rt delete "$ID-stopped"
		rt delete "$ID-unwanted"
		rt delete --force "$ID-paused"
		rt delete --force "$ID-created"
		expect_nothing_left
	done
}

@test "upgrade: a lease is not given out twice, is shared with a pod's newcomer, and is released" {
	local old old_pid
	under hardened
	rm -f $LEASES/next
	launch
	old_pid=$PID old=$(first_host_id "$PID")
	upgrade

	# The search begins at the old range again.
	rm $LEASES/next
	launch "$ID-other"
	[ "$(first_host_id "$PID")" != "$old" ] || fail "two containers have the ids from $old"
	config "namespace(\"ipc\"; \"/proc/$old_pid/ns/ipc\")"
	launch "$ID-pod"
	expect "$(first_host_id "$PID")" "$old"
	rt delete --force "$ID"
	[ -d "$LEASES/$old" ]
	rt delete --force "$ID-pod"
	[ ! -e "$LEASES/$old" ]
}

@test "upgrade: a deadline that runs holds, and so does that of a container that starts afterwards" {
	local running
	under brief
	settle policies/brief.json <<<'{"version": 1, "extends": "hardened", "deadline": "3s"}'
	rt create --pid-file created.pid "$ID-created"
	local log=$CAPTURED.out
	launch
	running=$PID
	upgrade

	rt start "$ID-created"
	wait_until has_text "$log" ready
	wait_until gone "$running"
	wait_until gone "$(<created.pid)"
	rt delete "$ID"
	rt delete "$ID-created"
	expect_nothing_left
}

@test "upgrade: the settings and a policy file mean the same, and a container keeps its saved policy" {
	# Of the 20 MiB, a new container keeps a part for /run.
	local show='id -u; df -m /tmp /home | awk "NR > 1 { print (\$2 > 16 && \$2 <= 20) }"'
	under mine
	settle policies/mine.json <<-END
		{"version": 1, "extends": "untrusted", "description": "ours", "deadline": "1h",
		 "scratch": {"size": "20m", "extra_paths": ["/home"]}, "pids": {"default": 40, "max": 50},
		 "memory": {"default": "64m", "max": "128m"}, "network": {"allow": ["192.0.2.10:443"]},
		 "seccomp": {"allow": ["ptrace"]}, "audit": {"memory": "100m"}, "open_to_annotations": ["deadline"]}
	END
	launch
	exec_script "$show"
	expect_lines 65534 1 1
	local id
	rt create "$ID-created"
	upgrade

	rt start "$ID-created"
	launch "$ID-new"
	expect_limits pids.max=40 memory=67108864
	for id in "$ID" "$ID-created" "$ID-new"; do
		rt exec "$id" sh -c "$show"
		expect_lines 65534 1 1
	done
	rm /etc/redoubt/policies/mine.json
	rt_fails 1 'policy "mine" refuses' update --memory 200m "$ID"
	rt update --memory 100m --memory-swap 100m "$ID"
}

@test "upgrade: the audit log goes on in its file, and ends a container that the release started" {
	local before
	under hardened
	launch
	before=$(<audit.log)
	upgrade

	rt delete --force "$ID"
	main true
	rt run "$ID-new"
	expect "$(head -n 1 audit.log)" "$before"
	expect_log "map([.event, .id]) == [[\"start\", \"$ID\"], [\"end\", \"$ID\"], [\"start\", \"$ID-new\"], [\"end\", \"$ID-new\"]]" \
		'.[0] as $start | .[1] | .started and contains($start | {policy, layers, uid_mappings, args, config_sha256})' \
		'(.[0] | keys) - (.[2] | keys) == []'
}
