#!/usr/bin/env bats
# The audit log, for containers of engines and for jobs.
# shellcheck disable=SC2016

load helpers
load lib/sandbox

# expect_log CONDITION...: of the array of all lines.
expect_log() {
	expect_json "$(jq -cRn '[inputs | fromjson]' "$WORK"/audit.log*)" "$@"
}

@test "audit: create, start and delete in separate calls give two lines" {
	config '.process.env += ["TOKEN=hunter2"] | .linux.resources.pids.limit = 77'
	rt --audit-log audit.log create "$ID"
	[ ! -e audit.log ]
	rt start "$ID"
	rt delete --force "$ID"
	read -r digest _ < <(sha256sum config.json)
	expect_log 'map(.event) == ["start", "end"]' \
		"all(.version == 1 and .id == \"$ID\" and .policy == \"hardened\" and .config_sha256 == \"$digest\")" \
		'.[0].args == ["/bin/sh", "-e", "/main.sh"]' '.[0].uid_mappings[0] | .hostID > 65535 and .size == 65536' \
		'.[0].layers | .rootfs == "read-only" and .user_namespace and .seccomp == "strict" and .pids == 77' \
		'.[1] | .started and (.verdict == null or .signal == 9) and .peak_memory_bytes > 0 and .alert == false'
	! has_text audit.log hunter2 || fail "the environment was logged"
	expect "$(stat -c %a audit.log)" 600
}

@test "audit: the settings name the log, and run knows the ending" {
	mkdir -p /etc/redoubt
	echo "{\"audit_log\": \"$WORK/audit.log\"}" >/etc/redoubt/config.json
	defer rm /etc/redoubt/config.json
	main 'exit 3'
	rt_fails 3 '' --policy compat run "$ID"
	job 0 true
	expect_log 'map(.policy) == ["compat", "compat", "untrusted", "untrusted"]' \
		'.[0] | .uid_mappings == [] and .layers.seccomp == null and .layers.user_namespace == false' \
		'.[1] | .verdict == "exited" and .exit_code == 3'
}

@test "audit: a container that never started has only an end" {
	rt --audit-log audit.log create "$ID"
	rt delete --force "$ID"
	expect_log 'length == 1' '.[0] | .event == "end" and .started == false'
}

@test "audit: a job's line has its result, and its text stays text" {
	job 137 --audit-log audit.log --output-limit 1k --env TOKEN=hunter2 \
		sh -c 'chroot / true; exec yes' $'"}\n{"event":"forged"}\e[2J\xff'
	expect_log 'length == 2' '.[0].args[3] == "\"}\n{\"event\":\"forged\"}\u001b[2J\ufffd"' \
		'.[0].layers | .millicpus == 500 and .memory_bytes == 268435456 and .deadline_ms > 0' \
		".[1] | contains($(<result.json))" '.[1].denied_syscalls == ["chroot"]'
	! has_text audit.log hunter2 || fail "the environment was logged"
	! has_text audit.log $'\e' || fail "an escape was logged raw"
}

@test "audit: a policy's thresholds mark a record as an alert" {
	echo '{"extends": "untrusted", "audit": {"cpu": 0.01, "cpu_sustained": "1ms", "memory": "8m", "denied_calls": 2}}' >low.json
	echo '{"extends": "untrusted", "audit": {"cpu": 0.01, "cpu_sustained": "1h", "memory": "200m", "denied_calls": 3}}' >high.json
	for policy in low high; do
		job 0 --audit-log audit.log --policy "$policy.json" \
			sh -c 'chroot / true; chroot / true; head -c 10m /dev/zero >file'
	done
	expect_log '.[1] | .alert and .alerts == ["cpu", "memory", "denied_calls"]' \
		'.[3] | .alert == false and .alerts == []'
}

@test "audit: where the log cannot be written, nothing runs" {
	mkdir small
	host_mount -t tmpfs -o size=4k tmpfs "$WORK/small"
	printf '%3999s\n' '' >small/log
	job 125 --audit-log small/log echo ran
	expect_lines
	expect_in "$stderr" "audit log" "no space left"
	expect "$(stat -c %s small/log)" 4000
}

@test "audit: lines stay whole while jobs race and the log is rotated" {
	local pids=() long i
	printf -v long '%20000s' ''
	for i in 1 2 3 4 5 6; do
		"${RT[@]}" --audit-log audit.log sandbox --timeout 100 true "$long" &
		pids+=($!)
	done
	wait_until test -e audit.log
	for i in "${!pids[@]}"; do
		[ ! -e audit.log ] || mv audit.log "audit.log.$i"
		wait "${pids[i]}"
	done
	expect_log 'length == 12' 'group_by(.id) | all(map(.event) | sort == ["end", "start"])'
}

@test "audit: the end of a job whose watcher was killed is logged by the next call" {
	start_job --audit-log audit.log sh -c 'echo ready; exec sleep 600'
	kill -KILL "$SPAWNED"
	await_job 137
	job 0 true
	expect_log 'map(.event) == ["start", "end"]' '.[1].verdict == null'
}

@test "audit: update and exec are recorded, and later lines have the new limits" {
	config '.linux.resources.pids.limit = 77'
	spawn out "${RT[@]}" --audit-log audit.log run "$ID"
	wait_until has_text out ready
	rt update --pids-limit 40 --memory 128m --cpu-quota 25000 --cpu-period 50000 "$ID"
	rt_fails 1 "" update --pids-limit 50 --cpu-quota 1 "$ID"
	rt exec --user 7 --env TOKEN=hunter2 "$ID" echo $'two\nlines'
	rt kill "$ID"
	await_job 42
	expect_log 'map(.event) == ["start", "update", "exec", "end"]' '.[0].layers.pids == 77' \
		'.[1:] | all(.layers | .pids == 40 and .memory_bytes == 134217728 and .millicpus == 500)' \
		'.[2] | .uid == 7 and .args == ["echo", "two\nlines"]' '.[3].args == .[0].args'
	! has_text audit.log hunter2 || fail "the environment was logged"
}

@test "audit: on a full disk a start leaves the container stopped, and exec and update do nothing" {
	mkdir small
	host_mount -t tmpfs -o size=4k tmpfs "$WORK/small"
	RT+=(--audit-log small/log)
	config '.linux.resources.pids.limit = 77'
	launch "$ID-early"
	truncate --size 4096 small/log
	rt_fails 255 "no space left" exec "$ID-early" echo ran
	expect_lines
	rt_fails 1 "no space left" update --pids-limit 40 "$ID-early"
	expect_limits pids.max=77
	rt create "$ID"
	rt_fails 1 "no space left" start "$ID"
	expect_state stopped
	rt delete "$ID"
}

@test "audit: a lock on the log delays a job a little, takes none of its time, and loses no line" {
	local holder
	exec {holder}>>audit.log
	flock "$holder"
	job 0 --audit-log audit.log --timeout "$(have vm && echo 5 || echo 0.9)" echo ran
	exec {holder}>&-
	expect_lines ran
	expect_result '.verdict == "exited"'
	expect_log 'map(.event) == ["start", "end"]'
}
