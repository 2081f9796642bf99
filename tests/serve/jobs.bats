#!/usr/bin/env bats
# What a job can ask for, and what comes back.

load helpers

@test "with no flags it serves a socket that only root can use" {
	launch
	expect "$(stat -c '%a %U' /run/redoubt-serve.sock)" '600 root'
	call POST '/v1/jobs?wait=true' --unix-socket /run/redoubt-serve.sock --data "$(sh_job 'echo hi')"
	answered 200 '.stdout == "hi\n"'
	stop
	[ ! -e /run/redoubt-serve.sock ]
}

@test "the built-in languages run" {
	launch --listen 127.0.0.1:8750 --state state --tokens tokens --pool 1
	call GET /v1/languages
	answered 200 '[.languages[].name] - ["java"] == ["sh", "python", "node", "c", "cpp"]' \
		'.languages[0] | .policy == "untrusted" and .limits.timeout == 10'
	run_job '{"language": "python", "code": "print(6*7)"}'
	answered 200 '.stdout == "42\n"' '.status == "finished"' '.verdict == "exited"' \
		'.exit_code == 0' '.wall_ms >= 0' '.limits_hit == []' '.denied_syscalls == []'
	run_job '{"language": "node", "code": "console.log(6*7)"}'
	answered 200 '.stdout == "42\n"'
	run_job '{"language": "c", "code": "int main(void) { return 42; }"}'
	answered 200 '.exit_code == 42'
}

@test "in each built-in language, what was printed before a kill is in the result" {
	launch --listen 127.0.0.1:8750 --state state --tokens tokens --pool 1 --workers 4
	declare -A programs=(
		[sh]='echo line; printf part; exec sleep 60'
		[python]='import os; print("line"); print("part", end=""); os.execlp("sleep", "sleep", "60")'
		[node]='console.log("line"); process.stdout.write("part"); require("child_process").execFileSync("sleep", ["60"])'
		[c]='#include <stdio.h>
			#include <stdlib.h>
			int main(void) { puts("line"); printf("part"); return system("sleep 60"); }'
	)
	for language in "${!programs[@]}"; do
		call POST /v1/jobs --data "$(jq -n '$ARGS.named' --arg language "$language" --arg code "${programs[$language]}")"
		await_program sleep
		call POST "/v1/jobs/$(jq -r .id body)/cancel"
		answered 200 '.status == "cancelled"' '.stdout == "line\npart"'
	done
}

@test "a language whose program jobs cannot reach is left out, with the reason" {
	mkdir -p /opt/tool
	cp /bin/true /opt/tool/run
	echo '{"languages": {"sh": {"file": "a", "command": ["sh", "a"]},
		"tool": {"file": "a", "command": ["/opt/tool/run"]}}}' >own.json
	start --languages own.json
	call GET /v1/languages
	answered 200 '[.languages[].name] == ["sh"]'
	expect_in "$(cat log)" 'language tool is left out: jobs cannot run /opt/tool/run, since'
}

@test "a language has its own root and policy, and is left out where it is not installed" {
	"$HERE/../tools/busybox-rootfs" rootfs
	echo here >rootfs/marker
	echo '{"extends": "untrusted", "deadline": "3s"}' >quick.json
	echo '{"languages": {
		"busy": {"file": "a", "command": ["sh", "a"], "rootfs": "rootfs", "policy": "./quick.json"},
		"absent": {"file": "a", "command": ["python3", "a"], "rootfs": "rootfs"}}}' >own.json
	start --languages own.json
	call GET /v1/languages
	answered 200 '[.languages[] | .name, .limits.timeout] == ["busy", 3]'
	run_job '{"language": "busy", "code": "cat /marker"}'
	answered 200 '.stdout == "here\n"'
}

@test "a command, its input, its files and the files that it returns" {
	start
	run_job '{"command": ["./bin/run", "a b"], "stdin": "in\n",
		"files": {"bin/run": {"text": "#!/bin/sh\necho \"$1\"; cat - d/t >o; cp b c; ln -s /etc/passwd l; echo e >&2; exit 3", "executable": true},
			"d/t": "text", "b": {"base64": "/wA="}},
		"return_files": ["o", "c", "l", "none"]}'
	answered 200 '.stdout == "a b\n"' '.stderr == "e\n"' '.exit_code == 3' '.files.o == "in\ntext"' \
		'.files.c == {base64: "/wA="}' '.files.l | keys == ["error"]' '.files.none | has("error")'
	run_job '{"command": ["no-such-program"]}'
	answered 200 '.status == "finished"' '.exit_code == 127' '.stderr | contains("no-such-program")'
	run_sh 'head -c 3000000 /dev/zero >big' '"return_files": ["big"]'
	answered 200 '.files.big.error | contains("larger")'
}

@test "large output arrives whole, UTF-8 or not" {
	start
	client large_output
}

@test "limits tighten, and each ending has its verdict" {
	start
	run_sh 'echo before; sleep 9' '"limits": {"timeout": "500ms"}'
	answered 200 '.verdict == "timeout"' '.stdout == "before\n"' '.wall_ms < 5000'
	run_sh 'exec tail /dev/zero' '"limits": {"memory": "16m"}'
	answered 200 '.verdict == "memory"' '.peak_memory_bytes < 20e6'
	run_sh 'yes' '"limits": {"output_limit": 10}'
	answered 200 '.verdict == "output"' '.stdout == "y\n" * 5'
	run_sh 'head -c 2000000 /dev/zero >a' '"limits": {"scratch": "1m"}'
	answered 200 '.limits_hit == ["scratch"]'
	call POST /v1/jobs --data "$(sh_job true '"limits": {"timeout": 11}')"
	answered 400 '.error | startswith("limits.timeout: 11 is above the policy")'
	metric_is 'verdicts_total{verdict="timeout"}' 1
}

@test "files that scratch space cannot hold are refused, and those that just fit arrive" {
	page=$(getconf PAGESIZE)
	many=$(jq -nc '[range(200) | {key: "d/\(.)", value: ""}] | from_entries')
	start
	for files in '{"a": "1"}' "$many"; do
		call POST '/v1/jobs?wait=true' --data "$(sh_job true "\"files\": $files, \"limits\": {\"scratch\": $page}")"
		answered 400 '.error | contains("scratch")'
	done
	run_sh 'cat a' "\"files\": {\"a\": \"1\"}, \"limits\": {\"scratch\": $((2 * page))}"
	answered 200 '.stdout == "1"'
	run_sh 'ls d | wc -l' "\"files\": $many, \"limits\": {\"scratch\": $((202 * 4096))}"
	answered 200 '.stdout == "200\n"'
	metric_is sandbox_failures_total 0
}

@test "each job has a fresh sandbox, whose clock starts with the job" {
	echo '{"extends": "untrusted", "deadline": "1s"}' >quick.json
	start --policy ./quick.json
	sleep 1.1
	run_sh 'echo secret >/tmp/a >b'
	answered 200 '.verdict == "exited"' '.wall_ms < 1000'
	metric_is warm_starts_total 1
	run_sh 'ls -A /tmp /work | xargs'
	answered 200 '.stdout == "/tmp: /work: main.sh\n"'
	wait_until metric_is 'pool_ready{language="sh"}' 1
}

@test "a job that kills its sandbox, or loses its worker, affects no other" {
	start --pool 0
	submit 'sleep 9'
	await_program sleep
	doomed=$JOB worker=$(workers)
	submit 'tail -f /dev/null'
	await_program tail
	kill -KILL "$worker"
	await "$doomed"
	answered 200 '.status == "interrupted"' '.error | contains("worker")'
	run_sh 'kill -KILL 1 -1 $$'
	answered 200 '.verdict == "signaled"'
	call GET "/v1/jobs/$JOB"
	answered 200 '.status == "running"'
}

@test "a warm sandbox that dies is replaced" {
	start
	kill -KILL "$(pgrep --exact redoubt-serve --parent "$(workers)")"
	wait_until metric_is sandbox_failures_total 1
	wait_until metric_is 'pool_ready{language="sh"}' 1
	run_sh 'echo ok'
	answered 200 '.stdout == "ok\n"'
}

@test "DELETE cancels a queued job, kills a running one, and removes a result" {
	start --workers 1
	submit 'echo begun; sleep 9'
	running=$JOB
	expect_in "$HEADERS" "Location: /v1/jobs/$JOB"
	submit 'echo never'
	answered 202 '.status == "queued"'
	call DELETE "/v1/jobs/$JOB"
	answered 200 '.status == "cancelled"' '.stdout == ""'
	await_program sleep
	call DELETE "/v1/jobs/$running"
	answered 200 '.status == "cancelled"' '.stdout == "begun\n"' '.wall_ms < 9000'
	call DELETE "/v1/jobs/$running"
	answered 204
	call GET "/v1/jobs/$running"
	answered 404
}

@test "cancel stops a queued or a running job, and leaves a result as it is" {
	start --workers 1
	run_sh 'echo done'
	finished=$(jq -r .id body)
	submit 'echo begun; sleep 9'
	running=$JOB
	submit 'echo never'
	CLIENT=bob call POST "/v1/jobs/$JOB/cancel"
	answered 404
	call POST "/v1/jobs/$JOB/cancel"
	answered 200 '.status == "cancelled"' '.stdout == ""'
	await_program sleep
	for _ in 1 2; do
		call POST "/v1/jobs/$running/cancel"
		answered 200 '.status == "cancelled"' '.stdout == "begun\n"'
		call POST "/v1/jobs/$finished/cancel"
		answered 200 '.status == "finished"' '.stdout == "done\n"'
	done
}

@test "the audit log has the client and the code's hash, and the code only on request" {
	hash=$(printf 'echo audited' | sha256sum)
	start --audit-log audit
	run_sh 'echo audited'
	stop
	expect "$(wc -l <audit)" 2
	expect_in "$(head -1 audit)" '"client":"alice"' "${hash%% *}" "$(jq .id body)"
	expect_not_in "$(cat audit)" 'echo audited'
	echo '{"extends": "untrusted", "audit": {"denied_calls": 1}}' >watch.json
	start --audit-log audit --audit-code --policy ./watch.json
	run_sh 'unshare --user true # audited'
	answered 200 '.denied_syscalls == ["unshare"]'
	metric_is alerts_total 1
	expect_in "$(cat audit)" '# audited'
}
