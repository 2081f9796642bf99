#!/usr/bin/env bats
# Trouble on the host: the service says so in /healthz, loses no job, and recovers by itself.

load helpers

@test "while the audit log's disk is full, jobs wait, and no line is lost" {
	small_disk logs 64k
	start --audit-log logs/audit
	submit 'sleep 9'
	await_program sleep
	jobs=("$JOB")
	# The log is padded to whole pages, so that its next line needs room on the disk.
	printf '%*s\n' $((4095 - $(stat -c %s logs/audit) % 4096)) '' >>logs/audit
	fill logs
	call POST "/v1/jobs/$JOB/cancel"
	for n in 1 2; do
		submit "echo $n"
		jobs+=("$JOB")
	done
	wait_until health_is 'audit log failed'
	metric_is 'health{status="audit log failed"}' 1
	wait_until metric_is queue_depth 2
	rm logs/filler
	for n in 1 2; do
		await "${jobs[n]}"
		answered 200 ".stdout == \"$n\\n\""
	done
	wait_until health_is ok
	for job in "${jobs[@]}"; do
		wait_until eval '(($(grep -c $job logs/audit) == 2))'
	done
}

@test "a service whose audit log's disk is full starts, and is well again with no job to try it" {
	small_disk logs 64k
	fill logs
	start --audit-log logs/audit
	health_is 'audit log failed'
	rm logs/filler
	wait_until health_is ok
}

@test "while a language's sandbox cannot be built, its jobs wait and the others' run" {
	"$HERE/../tools/busybox-rootfs" rootfs
	echo '{"languages": {"sh": {"file": "a", "command": ["sh", "a"], "rootfs": "rootfs"},
		"other": {"file": "a", "command": ["sh", "a"]}}}' >two.json
	start --languages two.json --pool 0 --workers 1
	mv rootfs away
	submit 'echo cold' '"limits": {"scratch": "1m"}'
	cold=$JOB
	submit 'echo warm'
	wait_until health_is 'sandbox failed'
	run_job '{"language": "other", "code": "echo other"}'
	answered 200 '.stdout == "other\n"'
	mv away rootfs
	await "$cold"
	answered 200 '.stdout == "cold\n"'
	await "$JOB"
	answered 200 '.stdout == "warm\n"'
	health_is ok
}

@test "on a disk smaller than --store-size, old results give way and every job finishes" {
	small_disk state 12m
	start
	crowd outgrow_disk
	wait_until health_is ok
}

@test "output that the disk can never hold ends its own job, and no more" {
	small_disk state 4m
	start
	run_sh 'head -c 8000000 /dev/zero'
	answered 200 '.status == "interrupted"' '.error | contains("no space")'
	wait_until health_is ok
	run_sh true
}

@test "a disk that something else fills costs no job and no small result" {
	small_disk state/store 2m
	start --workers 1
	run_sh 'echo early'
	early=$(jq -r .id body)
	submit 'sleep 1; echo running'
	running=$JOB
	submit 'echo queued'
	fill state/store
	call POST /v1/jobs --data "$(sh_job true)"
	answered 503 '.error | contains("store")'
	sleep 1.5
	health_is 'store full'
	rm state/store/filler
	for job in "$early early" "$running running" "$JOB queued"; do
		await "${job% *}"
		answered 200 ".stdout == \"${job#* }\\n\""
	done
	wait_until health_is ok
}

@test "on a disk with no room at all, the service starts, and results expire to make some" {
	small_disk state/store 8m
	start
	run_sh 'head -c 800000 /dev/zero'
	stop
	fill state/store
	start --keep 1s
	wait_until health_is ok
	run_sh 'echo again'
	answered 200 '.stdout == "again\n"'
}

@test "a job that got 503 for a failed flush never runs, with or without a restart" {
	for restart in false true; do
		start --workers 1 --audit-log audit
		submit 'sleep 9'
		await_program sleep
		submit 'echo kept'
		strace -o trace -e inject=fsync,fdatasync:error=EIO -p "$(front)" 2>"tracing-$restart" 3>&- &
		tracer=$!
		wait_until has_text "tracing-$restart" attached
		call POST /v1/jobs --data '{"command": ["echo", "turned-away"]}'
		answered 503
		if $restart; then crash; else kill $tracer; fi
		wait $tracer || true
		! $restart || start --workers 1 --audit-log audit
		wait_until eval 'call GET /healthz; ((CODE == 200))'
		await "$JOB"
		answered 200 '.stdout == "kept\n"'
		run_sh true
		stop
		expect_not_in "$(cat audit)" turned-away
	done
}

@test "a log that nobody reads holds nothing up, and says later what it lost" {
	for kind in pipe socket; do
		crowd unread_log $kind "$SERVE" --listen 127.0.0.1:8750 --state state --tokens tokens \
			--languages sh.json --pool 1 3>&-
	done
}
