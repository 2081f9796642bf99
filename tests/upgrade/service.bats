#!/usr/bin/env bats
# A job store, tokens and languages that the last release's service used, under today's.

load helpers

start_service() {
	spawn service.out bin/redoubt-serve --listen "unix:$WORK/socket" --state "$WORK/jobs" \
		--tokens tokens --workers 1 --pool 1 --drain 0
	wait_until has_text service.out 'listening on'
}

stop_service() {
	kill "$SPAWNED"
	wait "$SPAWNED"
}

# ask CLIENT PATH [CURL-ARG...]
ask() {
	capture curl --silent --max-time "$((PATIENCE * 3))" --unix-socket socket \
		--header "Authorization: Bearer token-of-$1-0123456789" "${@:3}" "http://localhost/v1/$2"
}

# submit JSON: sets $JOB.
submit() {
	ask alice jobs --data-binary "$1"
	JOB=$(jq -er .id <<<"$output")
}

runs() {
	ask alice "jobs/$1"
	[[ $output == *'"running"'* ]]
}

@test "upgrade: results stay whole and their client's, queued jobs run, and an interrupted one never does" {
	local finished result cancelled interrupted queued
	install_release
	printf '%s token-of-%s-0123456789\n' alice alice bob bob | install -m 600 /dev/stdin tokens
	settle policies/patient.json <<<'{"version": 1, "extends": "untrusted", "deadline": "5m"}'
	settle languages.json <<<'{"version": 1, "languages": {"shell": {"file": "m.sh", "command": ["sh", "m.sh"], "policy": "patient"}}}'
	start_service
	submit '{"language": "shell", "code": "printf \"é\\377\"; echo oops >&2; echo made >out; exit 3", "return_files": ["out"]}'
	finished=$JOB
	ask alice "jobs/$finished?wait=true"
	result=$output
	expect_json "$result" '.exit_code == 3 and .stdout_base64 == "w6n/" and .files.out == "made\n"'
	submit '{"language": "shell", "code": "sleep 300"}'
	interrupted=$JOB
	wait_until runs "$interrupted"
	submit '{"language": "shell", "code": "true"}'
	cancelled=$JOB
	ask alice "jobs/$cancelled" --request DELETE
	submit '{"language": "shell", "code": "cat - in | tee out", "stdin": "a", "files": {"in": "b"}, "return_files": ["out"], "limits": {"pids": 9}}'
	queued=$JOB
	stop_service
	upgrade

	start_service
	ask alice "jobs/$finished"
	expect_json "$output" ". as \$now | $result | to_entries | all(.value == \$now[.key])"
	ask bob "jobs/$finished" --write-out '%{http_code}' --output /dev/null
	expect "$output" 404
	ask alice "jobs/$queued?wait=true"
	expect_json "$output" '.status == "finished" and .stdout == "ab" and .files.out == "ab"'
	ask alice "jobs/$interrupted"
	expect_json "$output" '.status == "interrupted"'
	ask alice "jobs/$cancelled"
	expect_json "$output" '.status == "cancelled"'
	ask alice "jobs/$finished" --request DELETE --write-out '%{http_code}'
	expect "$output" 204
	ask bob 'jobs?wait=true' --data-binary '{"language": "shell", "code": "echo new"}'
	expect_json "$output" '.stdout == "new\n"'
	stop_service
}
