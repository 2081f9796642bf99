#!/usr/bin/env bats
# What a job and its image cannot take from the caller.

load helpers
load lib/sandbox

@test "--copy-out takes no name of the audit log, though that is rotated during the job" {
	mkdir logs signal
	echo old >logs/audit.log-20260101.gz
	start_job --audit-log logs/audit.log --rw signal:/signal --copy-out out/:logs -- sh -c '
		mkdir out; cd out
		for name in audit.log audit.log.1 audit.log-20260101.gz audit.log.txt; do echo forged >$name; done
		echo ready; until [ -e /signal/rotated ]; do sleep 0.05; done'
	mv logs/audit.log logs/audit.log.1
	: >signal/rotated
	await_job 0
	expect "$(grep -rlx forged logs)" logs/audit.log.txt
}

@test "many files in an image's /tmp take none of a job's room" {
	mkdir rootfs/tmp/many
	touch rootfs/tmp/many/{1..600}
	job 0 --rootfs rootfs --scratch 2m -- sh -ec 'ls /tmp/many | wc -l; cd /work; touch $(seq 400)'
	expect_lines 600
}
