#!/usr/bin/env bats
# Tokens, rates, TLS, and clients that behave badly.

load helpers

@test "a token is needed, and another client's job is not found" {
	start
	submit 'sleep 9'
	CLIENT=nobody call GET "/v1/jobs/$JOB"
	answered 401 'has("error")'
	expect_in "$HEADERS" 'WWW-Authenticate: Bearer'
	CLIENT=nobody call POST /v1/jobs --data "$(sh_job true)"
	answered 401
	for method in GET DELETE; do
		CLIENT=bob call $method "/v1/jobs/$JOB"
		answered 404 '. == {error: "no such job"}'
	done
	call GET "/v1/jobs/$JOB"
	answered 200 '.status == "running"'
	CLIENT=nobody call GET /healthz
	answered 200
}

@test "wrong tokens are logged and then slowed, and right ones are not" {
	start
	crowd guess_tokens
	expect_in "$(cat log)" 'wrong token from 127.0.0.1'
	expect_not_in "$(cat log)" guess
	(($(wc -l <log) < 30))
}

@test "each token has its rate, and reading a job is free" {
	start --rate 2/min
	submit true
	submit true
	call POST /v1/jobs --data "$(sh_job true)"
	answered 429 '.error | contains("token")'
	expect_match "$HEADERS" 'Retry-After: (30|2[0-9])'
	await "$JOB"
	answered 200
	CLIENT=bob submit true
}

@test "each address has its rate, which wrong tokens use up too" {
	start --ip-rate 2/min
	submit true
	CLIENT=nobody call GET /v1/languages
	CLIENT=bob call POST /v1/jobs --data "$(sh_job true)"
	answered 429 '.error | contains("address")'
	call GET /v1/languages --interface 127.0.0.2
	answered 200
}

@test "TLS" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
		-addext subjectAltName=IP:127.0.0.1 -keyout key -out cert 2>/dev/null
	start --tls-cert cert --tls-key key --url https://node1:8750/
	URL=https://127.0.0.1:8750 call POST '/v1/jobs?wait=true' --cacert cert --data "$(sh_job 'seq 20000')"
	answered 200 '.stdout | endswith("\n20000\n")'
	expect_in "$HEADERS" 'Location: https://node1:8750/v1/jobs/'
	stop
	chmod 600 cert
	refused --tls-cert cert --tls-key cert
	expect_in "$output" 'must be a matching pair'
}

@test "bad requests get a JSON error with the cause" {
	start --max-body 64k
	call POST /v1/jobs --data '{"language": '
	answered 400 '.error | contains("invalid JSON: line 1")'
	call POST /v1/jobs --data "$(sh_job true '"files": {"../../etc/a": ""}')"
	answered 400 '.error | contains("../../etc/a")'
	call POST '/v1/jobs?wait=perhaps' --data "$(sh_job true)"
	answered 400
	head -c 3000000 /dev/zero >large
	for header in 'Expect: 100-continue' 'Expect:' 'Transfer-Encoding: chunked'; do
		call POST /v1/jobs --data-binary @large --header "$header"
		answered 413 '.error | contains("64 KiB")'
	done
	call PUT /v1/jobs/a
	answered 405 'has("error")'
	expect_in "$HEADERS" 'Allow: GET, DELETE'
	call GET /v2
	answered 404 'has("error")'
	call POST '/v1/jobs?wait=true' --data "$(sh_job 'echo ok')" --header 'Transfer-Encoding: chunked'
	answered 200 '.stdout == "ok\n"'
}

@test "requests as people and their libraries write them" {
	echo 'dave token-of-dave-0123456789 # until May' >>tokens
	start
	for path in /v1/jobs/ //v1/jobs; do
		CLIENT=dave call POST "$path?wait=TRUE" --data "$(sh_job cat '"stdin": {"base64": "aGk"},
			"limits": {"pids": 10.0, "memory": 6.4e7}')"
		answered 200 '.stdout == "hi"'
	done
	CLIENT=dave call GET "/v1/jobs/$(jq -r .id body)/"
	answered 200
	CLIENT=nobody call GET //v1/languages
	answered 401
	curl --silent --fail --header 'Authorization: Bearer token-of-bob-0123456789 ' "$URL/v1/languages"
	sh_job true | gzip >packed
	call POST /v1/jobs --data-binary @packed --header 'Content-Encoding: gzip'
	answered 415 '.error | contains("gzip")'
	call POST /v1/jobs --data-binary @packed
	answered 400 '.error | contains("gzip")'
}

@test "a client that drips is cut off, while a job may take longer" {
	start --request-timeout 1s
	client drip &
	run_sh 'sleep 2'
	wait $!
}

@test "idle connections make way when none is left" {
	start --connections 8
	client crowd
}

@test "busy connections without a token make way too, and those that wait for a job do not" {
	start --connections 8
	for manner in poll pipeline; do
		client busy_crowd $manner
	done
}

@test "no client can hold every connection, with one token or two, and nor can all together" {
	echo 'alice token-of-alice-again-0123456789' >>tokens
	start --connections 8
	submit 'sleep 9'
	client hold "$JOB"
}

@test "clients that give up waiting are freed, and so are the jobs that only they knew of" {
	start --workers 1
	crowd give_up
}

@test "large bodies that come at once wait their turn" {
	start
	crowd large_bodies
}

@test "clients that vanish cost nothing" {
	start
	client vanish
	wait_until metric_is jobs_running 0
	wait_until metric_is connections 1
}

@test "stalled uploads and downloads take bounded memory, and leave room for others" {
	start
	client stall "$(front)"
}
