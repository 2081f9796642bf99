#!/usr/bin/env bats
# The queue: turns, crashes and the drain.

load helpers

# The jobs' ids, in the order in which they began.
begun() { grep -o '"[0-9a-f]\{32\}"' audit | tr -d '"' | awk '!seen[$0]++' | xargs; }

@test "clients take turns, and one cannot fill the queue against another" {
	start --workers 1 --queue 4 --audit-log audit
	submit 'sleep 9'
	await_program sleep
	first=$JOB alice=()
	for _ in 1 2 3; do
		submit true
		alice+=("$JOB")
	done
	call POST /v1/jobs --data "$(sh_job true)"
	answered 503 '.error == "the queue is full"'
	expect_in "$HEADERS" 'Retry-After: 1'
	CLIENT=bob submit true
	CLIENT=bob call POST /v1/jobs --data "$(sh_job true)"
	answered 503
	metric_is queue_depth 4
	call DELETE "/v1/jobs/$first"
	await "${alice[2]}"
	expect "$(begun)" "$first $JOB ${alice[*]}"
}

@test "two clients cannot fill the queue against a third" {
	start --workers 1 --queue 12
	crowd fill_queue
}

@test "after a kill, a queued job runs, a begun one is interrupted, and none runs twice" {
	for victim in master front; do
		rm -f audit
		start --workers 1 --audit-log audit
		submit 'echo done'
		finished=$JOB
		submit 'sleep 9'
		running=$JOB
		submit 'echo later'
		await_program sleep
		if [ $victim = front ]; then crash "$(front)"; else crash; fi
		expect "$(pgrep --exact sleep)" ''
		start --audit-log audit
		await "$JOB"
		answered 200 '.stdout == "later\n"'
		await "$running"
		answered 200 '.status == "interrupted"'
		await "$finished"
		answered 200 '.stdout == "done\n"'
		stop
		expect "$(grep -c "$running" audit)" 2
	done
}

@test "a kill under load loses no accepted job, and runs none twice" {
	start --audit-log audit
	client submit_until_killed "$MASTER" >accepted
	wait "$MASTER" || true
	start --audit-log audit
	client all_end_once accepted audit
}

@test "the log is flushed before a 202, and before a promised job begins" {
	start --workers 1
	strace -o trace -y -e trace=fsync,fdatasync,sendmsg,sendto,write -p "$(front)" 2>tracing 3>&- &
	tracer=$!
	wait_until has_text tracing attached
	submit 'sleep 0.5'
	submit true
	await "$JOB"
	kill $tracer
	wait $tracer || true
	events=$(sed -n 's/^f.*sync(.*-wal.*/flush/p; s/.*HTTP\/1.1 202.*/accept/p; s/^write.*memfd:order.*/order/p' trace | xargs)
	expect_match "$events" '^(flush )+order accept (flush )+accept (flush )+order flush'
}

@test "SIGTERM runs what was accepted, and takes no more" {
	start --workers 1 --drain 20
	submit 'sleep 1; echo first'
	first=$JOB
	submit 'echo second'
	kill "$MASTER"
	wait_until eval 'call GET /healthz; ((CODE == 503))'
	call POST /v1/jobs --data "$(sh_job true)"
	answered 503 '.error | contains("shutting down")'
	wait_until gone "$MASTER"
	stop
	expect "$(sqlite3 state/store/jobs.db 'SELECT count(*) FROM requests')" 0
	start
	call GET "/v1/jobs/$first"
	answered 200 '.stdout == "first\n"'
}

@test "past --drain, a running job is interrupted, and a waiting client gets a 202" {
	start --workers 1
	submit 'echo begun; sleep 9'
	await_program sleep
	mkdir waiter
	(cd waiter && call POST '/v1/jobs?wait=true' --data "$(sh_job 'echo later')") 3>&- &
	wait_until metric_is queue_depth 1
	stop
	wait $!
	expect_in "$(cat waiter/headers)" '202 Accepted'
	start
	await "$(jq -r .id waiter/body)"
	answered 200 '.stdout == "later\n"'
	await "$JOB"
	answered 200 '.status == "interrupted"' '.stdout == "begun\n"'
}
