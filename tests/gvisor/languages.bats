#!/usr/bin/env bats
# A compile step and runCode, where the policy asks for gVisor.

load ../serve/helpers

walled() { echo "{\"extends\": \"$1\", \"deadline\": \"5m\", \"kernel\": {\"isolation\": \"gvisor\"}}" >walled.json; }

# execute CODE [CURL-ARG...]: in the workspace of the file "sandbox". Prints its results' and errors' text.
execute() {
	curl --silent --no-buffer --max-time $((4 * PATIENCE)) "${@:2}" "$URL/execute" --data "$(jq -n --arg code "$1" '{$code}')" \
		--header "E2b-Sandbox-Id: $(jq -r .sandboxID sandbox)" --header 'E2b-Sandbox-Port: 49999' \
		--header "X-Access-Token: $(jq -r .envdAccessToken sandbox)" >events
	jq -r '.text // .traceback // .message // empty' events
}

@test "a compiler's files reach the program" {
	walled untrusted
	echo '{"languages": {"sh": {"file": "a", "command": ["./b"], "compile": {"command": ["sh", "a"]}}}}' >sh.json
	start --policy ./walled.json
	run_sh 'uname -r; cp /bin/uname b' '"args": ["-r"]'
	answered 200 '.compile_output == "4.4.0\n"' '.stdout == "4.4.0\n"'
}

@test "a context keeps its variables, also past an interrupt" {
	walled agent
	echo '{"templates": {"base": {"policy": "./walled.json"}}}' >templates.json
	start --pool 0 --templates templates.json
	call POST /sandboxes --data '{"templateID": "base", "timeout": 900}'
	answered 201
	cp body sandbox
	expect "$(execute 'import os; x = 42; os.uname().release')" 4.4.0
	execute 'os.system("sleep 600")' --max-time 3 || true
	expect "$(execute x)" 42
}
