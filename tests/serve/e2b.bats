#!/usr/bin/env bats
# E2B's protocol, through the official SDK and through plain HTTP.

load helpers
load sdks
load e2b

@test "e2b: commands are streamed, left running, rejoined, fed and killed" {
	start_e2b
	each_sdk commands
}

@test "e2b: a terminal echoes, is resized and is rejoined" {
	start_e2b
	each_sdk terminals
}

@test "e2b: files go in and out in every form, with their user's rights" {
	start_e2b
	each_sdk files
}

@test "e2b: a signed URL opens one file, one way, for a time" {
	start_e2b
	each_sdk signedUrls
}

@test "e2b: workspaces are listed by filter and page, paused, resumed and timed out" {
	start_e2b
	each_sdk lifecycle
	metric_is workspaces_expired_total 4
	metric_is workspaces_running 0
}

@test "e2b: snapshots and forks have the files, and then go their own ways" {
	start_e2b
	each_sdk snapshots
	metric_is snapshots 0
}

@test "e2b: what cannot be honoured is an error that says so" {
	start_e2b
	sdk refusals
	metric_is workspaces_created_total 1
}

@test "e2b: a client sees only its own, and a workspace's token opens only that workspace" {
	start_e2b
	wire strangers
}

@test "e2b: each client has its quota of workspaces, memory and snapshots" {
	echo '{"templates": {"base": {"limits": {"memory": "64m"}},
		"large": {"limits": {"memory": "192m"}}}}' >templates.json
	start_e2b --templates templates.json --quota-workspaces 3 --quota-memory 256m \
		--quota-snapshots 3m --max-timeout 4m
	wire quotas
}

@test "e2b: the template's policy is the ceiling on the hosts that a client may allow" {
	echo '{"extends": "agent", "network": {"allow_hosts": ["127.0.0.2:8001", "127.0.0.2:8002"]}}' >net.json
	echo '{"templates": {"net": {"policy": "./net.json"}}}' >templates.json
	start_e2b --templates templates.json
	sdk network
}

@test "e2b: files, snapshots and running commands outlive a crash and a restart" {
	start_e2b
	sdk leaveBehind >id
	crash
	start_e2b
	sdk findAgain "$(cat id)" 1
	stop
	start_e2b
	sdk findAgain "$(cat id)" 2
}

@test "e2b: --workspace-cgroup holds the workspaces and their commands" {
	refused --workspace-cgroup /missing
	expect_in "$output" 'there is no such cgroup'
	[ -d /sys/fs/cgroup/pids ] || skip "this is for cgroup v1; the lane vm-serve has v2"
	mkdir /sys/fs/cgroup/pids/apart
	start_e2b --workspace-cgroup /apart
	wire leave_behind >/dev/null
	for pid in $(pgrep --exact redoubt-clerk); do
		expect_in "$(cat "/proc/$pid/cgroup")" :pids:/apart/
	done
	expect "$(cat /sys/fs/cgroup/pids/apart/*/*/exec-*/cgroup.procs | xargs ps -o comm=)" cat
	expect_not_in "$(cat "/proc/$(front)/cgroup")" apart
}

@test "e2b: a timeout that passed while the service was down is kept at its start" {
	start_e2b
	wire make 2 >/dev/null
	crash
	sleep 2
	start_e2b
	wait_until eval '[ -z "$(sandboxes)" ]'
	metric_is workspaces_expired_total 1
}

@test "e2b: in a container, with or without an init, the service saves the files before it ends" {
	for init in '' 'tini --'; do
		printf '%s\n' '#!/bin/sh' "exec unshare --pid --fork --mount-proc $init '$SERVE' \"\$@\"" >in-pod
		chmod +x in-pod
		SERVE=./in-pod start_e2b
		wire leave_behind >kept
		kill "$(pgrep --parent "$MASTER")"
		wait "$MASTER"
		start_e2b
		wire find_again 0 <kept
		stop
		"$SERVE" put-away --state state
	done
}

@test "e2b: a client's workspaces are closed once it has left the tokens file" {
	start_e2b
	read -r id token < <(wire make 300)
	call GET /health -H "E2b-Sandbox-Id: $id" -H "X-Access-Token: $token"
	answered 204
	stop
	sed -i /^alice/d tokens
	start_e2b
	call GET /health -H "E2b-Sandbox-Id: $id" -H "X-Access-Token: $token"
	answered 401
}

@test "e2b: the administrator can audit, list and delete the clients' workspaces" {
	start_e2b --audit-log audit
	wire leave_behind >kept
	expect_json "$(grep '"exec cat"' audit | head -n 1)" '.client == "alice"'
	id=$(jq -r '.["E2b-Sandbox-Id"]' kept)
	expect "$("$REDOUBT" --root state/workspaces workspace list --quiet)" "$id"
	"$REDOUBT" --root state/workspaces workspace delete "$id"
	expect "$(sandboxes)" ''
	call POST "/sandboxes/$id/timeout"
	answered 404
	metric_is workspaces_running 0
}

@test "e2b: a client can poll for changes to files" {
	start_e2b
	wire watchers
}

@test "e2b: bad requests and broken uploads get clear errors, and harm no file" {
	start_e2b
	wire bad_input
}

@test "e2b: floods, slow readers and readers that vanish cost little, and hold nobody up" {
	start_e2b
	wire floods
	wait_until eval '(($(pgrep --count --exact --runstates DRS redoubt-clerk) == 1))'
}

@test "e2b: the OpenAPI file has every route, with the answers that it gives" {
	start_e2b
	wire matches_openapi "$HERE/../.."
}

@test "e2b: the manual's examples run, in the default state directory" {
	use_sdks
	mkdir -p state /var/lib/redoubt/jobs
	mount --bind state /var/lib/redoubt/jobs
	DISKS+=(/var/lib/redoubt/jobs)
	example json e2b.md | grep -v '"image"\|"policy"' >templates.json
	start_e2b --templates templates.json --state /var/lib/redoubt/jobs
	ln -s "$NODE_PATH" node_modules
	example js e2b.md >example.mjs
	run node example.mjs
	expect_lines 'Hello from user' 'tick 1' 'tick 2' 'HELLO' 'hello.txt loud.txt' 'HELLO'
	wire leave_behind >kept
	"$SERVE" put-away
	wire find_again 0 <kept
	stop
	"$SERVE" put-away
}

@test "e2b: a mistake in the templates stops the start, and names its place" {
	for case in '{"imgae": "x"}|the nearest is "image"' '{"limits": {"timeout": 5}}|templates.a: limits' \
		'{"rootfs": "/missing"}|templates.a: rootfs /missing' '{"policy": "none"}|templates.a:' \
		'{"image": "x", "rootfs": "/srv"}|contradict' "{\"rootfs\": \"$PWD\"}|could see it"; do
		echo "{\"templates\": {\"a\": ${case%|*}}}" >templates.json
		refused --templates templates.json
		expect_in "$output" "${case#*|}"
	done
	printf '\xef\xbb\xbf{"version": 1,\r\n"templates": {"a": {"env": {"A": "b"}}}}\r\n' >templates.json
	start_e2b --templates templates.json
	call GET /templates/aliases/a
	answered 200
	stop
	start_e2b --quota-workspaces 0
	call POST /sandboxes
	answered 403 '.message == "this service offers no workspaces"'
}
