#!/usr/bin/env bats
# The job service, where a language's policy asks for gVisor.

load ../serve/helpers

@test "a language runs on the kernel that its policy names, with files and verdicts" {
	echo '{"version": 1, "extends": "untrusted", "deadline": "5m", "kernel": {"isolation": "gvisor"}}' >walled.json
	jq --arg policy "$PWD/walled.json" '.languages.walled = .languages.sh + {policy: $policy}' sh.json >both.json
	mv both.json sh.json
	start
	run_job '{"language": "walled", "code": "uname -r; cat; exit 3", "stdin": "typed"}'
	answered 200 '.stdout == "4.4.0\ntyped"' '.verdict == "exited"' '.exit_code == 3'
	run_job '{"language": "walled", "code": "sleep 654", "limits": {"timeout": "500ms"}}'
	answered 200 '.verdict == "timeout"'
	run_sh 'uname -r'
	answered 200 ".stdout == \"$(uname -r)\n\""
}
