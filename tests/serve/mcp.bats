#!/usr/bin/env bats
# MCP, at /mcp and on stdio.

load helpers
load sdks

MODERN='"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28",
	"io.modelcontextprotocol/clientCapabilities": {}}'

# message METHOD [PARAMS]
message() { echo "{\"jsonrpc\": \"2.0\", \"id\": ${ID:-1}, \"method\": \"$1\", \"params\": {${2:-}}}"; }
post() { call POST "/mcp${QUERY:-}" --data-binary "$@"; }

# tool_message NAME ARGUMENTS, and tool NAME ARGUMENTS, which sets $TEXT
tool_message() { message tools/call "\"name\": \"$1\", \"arguments\": {${2:-}}"; }
tool() {
	post "$(tool_message "$@")"
	answered 200
	TEXT=$(jq -j '.result.content[].text' <<<"$BODY")
}

on_stdio() { "$SERVE" mcp "$@" --state state 3>&-; }

@test "mcp: the official client of each revision uses every tool over HTTP" {
	use_sdks
	start
	scenario mcp tools 2025-11-25 "$URL/mcp"
	scenario mcp tools 2026-07-28 "$URL/mcp"
}

@test "mcp: the official client of each revision uses every tool over stdio" {
	use_sdks
	scenario mcp tools 2025-11-25 stdio
	scenario mcp tools 2026-07-28 stdio
}

@test "mcp: a cancellation reaches only its own session's call" {
	use_sdks
	start
	scenario mcp sessions "$URL/mcp"
}

@test "mcp: a request needs a token, and comes from no foreign page" {
	start --url https://redoubt.example/prefix
	CLIENT=mallory post "$(message ping)"
	answered 401 '.error.message == "the token is missing or wrong"'
	expect_in "$HEADERS" 'WWW-Authenticate: Bearer'
	for origin in http://evil.example null http://localhost.evil.example http://localhost:1.evil.example \
		http://redoubt.example https://redoubt.example:444; do
		post "$(message ping)" --header "Origin: $origin" --header "Host: ${origin#*//}"
		answered 403 'has("id") | not'
	done
	for origin in http://localhost:6274 'http://[::1]' https://redoubt.example; do
		post "$(message ping)" --header "Origin: $origin"
		answered 200 '.result == {}'
	done
	call GET /mcp
	answered 405
}

@test "mcp: versions, headers and bad messages are answered as the specification says" {
	start --max-body 4k
	modern() { post "$(message "$1" "$MODERN${2:-}")" -H 'MCP-Protocol-Version: 2026-07-28' -H "Mcp-Method: $1" "${@:3}"; }
	modern server/discover
	answered 200 '.result.supportedVersions[:2] == ["2026-07-28", "2025-11-25"]' \
		'.result | .resultType == "complete" and .ttlMs > 0 and .cacheScope == "public"'
	modern ping
	answered 404 '.error.code == -32601'
	modern tools/call ', "name": "reset"' -H 'Mcp-Name: list_files'
	answered 400 '.error.code == -32020' '.id == 1'
	modern tools/call ', "name": "reset"' -H 'Mcp-Name: =?base64?cmVzZXQ=?='
	answered 200 '.result.isError == false'
	post "$(message tools/list "$MODERN")" -H 'MCP-Protocol-Version: 2026-07-28'
	answered 400 '.error.code == -32020'
	post "$(message tools/list "$MODERN")" -H 'MCP-Protocol-Version: 2025-11-25'
	answered 400 '.error.code == -32020'
	post "$(message tools/list)" -H 'MCP-Protocol-Version: 2026-07-28' -H 'Mcp-Method: tools/list'
	answered 400 '.error.code == -32602'
	post "$(message tools/list "${MODERN/2026/2099}")" -H 'MCP-Protocol-Version: 2099-07-28'
	answered 400 '.error | .code == -32022 and .data.requested == "2099-07-28" and (.data.supported | length) > 1'
	post "$(message initialize '"protocolVersion": "1999-01-01"')"
	answered 200 '.result.protocolVersion == "2025-11-25"'
	post "$(message resources/list)"
	answered 200 '.error.code == -32601'
	post '{"jsonrpc": "2.0", "method": "notifications/initialized"}'
	answered 202
	post '{"jsonrpc": '
	answered 400 '.error.code == -32700'
	post "[$(message ping)]"
	answered 400 '.error.code == -32600'
	post "$(message ping "\"x\": \"$(printf %5000s '')\"")"
	answered 413
}

@test "mcp: each client has its own workspace for a template, and can name only its own others" {
	echo '{"templates": {"marked": {"env": {"MARK": "yes"}}}}' >templates.json
	start --templates templates.json
	tool write_file '"path": "secret", "content": "of alice"'
	call GET /v2/sandboxes
	answered 200 'length == 1' '.[0].metadata == {"redoubt.mcp": "base"}'
	id=$(jq -r '.[0].sandboxID' <<<"$BODY")
	CLIENT=bob tool run_command '"command": "ls"'
	expect "$TEXT" '[no output, exit code 0]'
	for name in list_files reset; do
		CLIENT=bob tool $name "\"workspace\": \"$id\""
		expect_json "$BODY" '.result.isError'
		expect_in "$TEXT" 'not found'
	done
	# shellcheck disable=SC2016
	QUERY='?template=marked' tool run_command '"command": "ls; echo $MARK"'
	expect "$TEXT" yes
	QUERY='?template=marked' tool read_file "\"path\": \"secret\", \"workspace\": \"$id\""
	expect "$TEXT" 'of alice'
	QUERY='?template=missing' tool list_files
	expect_in "$TEXT" '"missing" was not found'
	crash
	start --templates templates.json
	call POST "/sandboxes/$id/pause"
	answered 204
	tool read_file '"path": "secret"'
	expect "$TEXT" 'of alice'
	tool reset
	QUERY='?template=marked' tool reset
	CLIENT=bob tool reset
}

@test "mcp: calls that hold much data use up their own client's budget alone" {
	start --max-body 8m
	tool_message run_command '"command": "sleep 604", "workspace": ""' >large
	printf '%8000000s' '' >>large
	for held in 1 2 3; do
		curl --silent --data-binary @large -H 'Authorization: Bearer token-of-alice-0123456789' "$URL/mcp" 3>&- &
		holders+=($!)
		wait_until eval "[ \$(pgrep -cfx 'sleep 604') = $held ]"
	done
	post "$(tool_message list_files)"
	answered 503 '.error.message | test("too much data")'
	{ tool_message list_files && printf '%8000000s' ''; } >large-but-quick
	CLIENT=bob post @large-but-quick
	expect "$CODE" 200
	kill "${holders[@]}"
	wait_until eval "! pgrep -fx 'sleep 604' >/dev/null"
	tool reset
	CLIENT=bob tool reset
}

@test "mcp: stdio answers bad lines, and keeps the workspace from one run to the next" {
	{
		printf '\357\273\277%s\r\n\n' "$(ID='"a"' message ping)"
		echo 'not json'
		printf '%9000000s\n' x
		ID=2 tool_message write_file '"path": "kept", "content": "still here"' | tr -d '\n'
	} | on_stdio >answers
	expect_json "$(jq -s . answers)" 'map(.error.code // .id) | sort == [-32700, -32600, 2, "a"]'
	wait_until none_named redoubt-warden
	expect "$(sandboxes)" ''
	expect_json "$(tool_message read_file '"path": "kept"' | on_stdio 2>&1)" '.result.content[0].text == "still here"'
	expect_json "$(tool_message list_files | on_stdio missing)" '.result.content[0].text | test("missing.*not found")'
	tool_message reset | on_stdio
	run on_stdio --listen 127.0.0.1:1 --tokens tokens
	expect_in "$output" 'takes no --listen'
}

@test "mcp: on stdio, the error for a request that cannot be read has its id" {
	{
		printf '{"method": "ping", "params": {"id": ["}\\"%9000000s"]}, "jsonrpc": "2.0", "id": 1}\n' ''
		ID=2 message ping '"half": "\ud83d"'
		ID=3 message ping $'"bytes": "\xff"'
	} | on_stdio >answers
	expect_json "$(jq -s . answers)" 'map([.id, .error.code]) == [[1, -32600], [2, -32700], [3, -32700]]'
	wait_until none_named redoubt-warden
}

@test "mcp: a killed Python's output is kept, and code behind a stuck one is told the way out" {
	start
	tool run_command '"command": "python3 -c \"import os; print(42); os.kill(os.getpid(), 9)\""'
	expect "$TEXT" $'42\n[killed by signal 9]'
	tool_message run_code '"code": "import os; os.system(\"sleep 607\")"' >stuck
	curl --silent --data-binary @stuck -H 'Authorization: Bearer token-of-alice-0123456789' "$URL/mcp" 3>&- &
	wait_until pgrep -fx 'sleep 607'
	tool run_code '"code": "1", "timeout": 0.01'
	expect_in "$TEXT" 'not run' /.redoubt/kernel
	tool run_command '"command": "pkill -9 -f /.redoubt/[k]ernel; pkill sleep"'
	wait $!
	tool run_code '"code": "6 * 7"'
	expect "$TEXT" 42
	tool reset
}

@test "mcp: programs on stdio share a service, which ends after the last, however that one ends" {
	mkfifo input
	"$SERVE" mcp --state state <input >answers 3>&- &
	first=$!
	exec 7>input
	tool_message write_file '"path": "shared", "content": "by both"' >&7
	wait_until has_text answers Wrote
	expect_json "$(tool_message read_file '"path": "shared"' | on_stdio)" '.result.content[0].text == "by both"'
	ID=2 tool_message run_command '"command": "sleep 606 >/dev/null 2>&1 &"' >&7
	wait_until pgrep -fx 'sleep 606'
	run on_stdio --debug </dev/null
	expect_in "$output" 'the service did not start'
	pgrep -fx 'sleep 606'
	kill -KILL $first
	wait_until none_named redoubt-warden
	nothing_runs
	expect "$(pgrep -cfx 'sleep 606')" 0
}

@test "mcp: the default state directories work, and keep two callers of sudo apart" {
	mkdir -p volume /var/lib/redoubt
	mount --bind volume /var/lib/redoubt
	DISKS+=(/var/lib/redoubt)
	launch --listen 127.0.0.1:8750 --tokens tokens --languages sh.json --pool 0 --drain 0 --rate 1/h
	tool run_command '"command": "echo made"'
	expect "$TEXT" made
	tool reset
	tool list_files
	expect_in "$TEXT" --rate
	stop
	for user in 1000 1001; do
		expect_json "$(tool_message run_command "\"command\": \"touch $user; ls\"" | SUDO_UID=$user "$SERVE" mcp 3>&-)" \
			".result.content[0].text == \"$user\n\""
	done
	wait_until none_named redoubt-warden
}

@test "mcp: the manual's example runs" {
	start
	run env T=token-of-alice-0123456789 bash -e -o pipefail -c "$(example sh mcp.md)"
	expect_lines 42
	metric_is mcp_tool_calls_total 1
	tool reset
}
