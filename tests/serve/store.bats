#!/usr/bin/env bats
# The store: what stays in it and for how long, who gives way when it is full, and its file.

load helpers

store_bytes() { cat state/store/jobs.db* | wc -c; }

@test "results expire" {
	start --keep 1s
	submit true
	await "$JOB"
	answered 200
	wait_until eval "call GET /v1/jobs/$JOB; ((CODE == 404))"
}

@test "the largest holder gives way, but not in mid-download, and an evicted job answers 410" {
	start --store-size 4m
	crowd outgrow_store
}

@test "a request that is refused evicts no result" {
	padded() { printf '{"language": "%s", "code": "true"}%*s' "$1" "$2" '' >request; }
	start --store-size 1m --workers 1
	submit 'head -c 300000 /dev/zero'
	result=$JOB
	await "$result"
	sleep 5.1
	padded unknown 900000
	call POST /v1/jobs --data-binary @request
	answered 400
	padded sh 1040000
	call POST /v1/jobs --data-binary @request
	answered 413 '.error | contains("store")'
	submit 'sleep 9'
	padded sh 600000
	call POST /v1/jobs --data-binary @request
	answered 202
	call POST /v1/jobs --data-binary @request
	answered 503
	metric_is results_evicted_total 0
	padded sh 300000
	call POST /v1/jobs --data-binary @request
	answered 202
	call GET "/v1/jobs/$result"
	answered 410
}

@test "what is deleted is gone from the files, which shrink" {
	start
	run_sh 'echo kept-$((6 * 7))'
	run_sh 'yes secret-output | head -c 6000000 # secret-code' '"stdin": "secret-input"'
	grep -qa secret-output state/store/jobs.db*
	call DELETE "/v1/jobs/$(jq -r .id body)"
	answered 204
	expect "$(cat state/store/* | grep -ao 'secret-[a-z]*\|kept-42' | sort -u)" kept-42
	(($(store_bytes) < 200000))
}

@test "so is a result that has expired" {
	start --keep 1s
	run_sh 'yes secret | head -c 1000000'
	wait_until eval '! grep -qa secret state/store/* && (($(store_bytes) < 200000))'
}

@test "a store of version 1 opens whole, and can shrink from then on" {
	small_disk state/store 8m
	sqlite3 state/store/jobs.db <"$HERE/store-v1.sql" >/dev/null
	sqlite3 state/store/jobs.db 'UPDATE jobs SET ended_us = unixepoch() * 1000000 WHERE ended_us;
		CREATE TABLE gone AS SELECT zeroblob(1000000); DROP TABLE gone'
	mapfile -t ids < <(sqlite3 state/store/jobs.db 'SELECT id FROM jobs ORDER BY number')
	chown -R $((0x7fff0000)) state/store
	fill state/store
	refused
	expect_in "$output" 'no room to upgrade it'
	rm state/store/filler
	start
	(($(store_bytes) < 500000))
	await "${ids[0]}"
	answered 200 '.stdout == "out\n"' '.stderr_base64 == "/w=="' '.exit_code == 3' \
		'.files.made == "file\n"' '.files.missing | has("error")'
	CLIENT=bob await "${ids[1]}"
	answered 200 '.status == "interrupted"'
	await "${ids[2]}"
	answered 200 '.stdout == "queued input"'
	for id in "${ids[0]}" "${ids[2]}"; do
		call DELETE "/v1/jobs/$id"
		answered 204
	done
	stop
	expect "$(sqlite3 state/store/jobs.db 'PRAGMA integrity_check; SELECT * FROM holdings;
		SELECT count(*) FROM chunks' | xargs)" 'ok bob|512 0'
}

@test "a store that is in use, newer or damaged is refused and left alone" {
	start
	refused
	expect_in "$output" 'another redoubt-serve is using it'
	stop
	expect "$(sqlite3 state/store/jobs.db 'PRAGMA user_version; PRAGMA user_version = 3')" 2
	cp state/store/jobs.db before
	refused
	expect_in "$output" 'schema version 3'
	cmp before state/store/jobs.db
	seq 1000 >state/store/jobs.db
	refused
	expect_in "$output" 'state/store/jobs.db: file is not a database'
}
