#!/usr/bin/env bats
# The service's workspaces, where the template's policy asks for gVisor. Run these under with-runsc.

load ../../serve/helpers
load ../../serve/sdks
load ../../serve/e2b

start_on_gvisor() {
	echo '{"version": 1, "extends": "agent", "kernel": {"isolation": "gvisor"}}' >walled.json
	echo '{"templates": {"base": {"policy": "./walled.json"},
		"code-interpreter-v1": {"policy": "./walled.json"}}}' >templates.json
	start_e2b --templates templates.json "$@"
}

@test "commands and file operations are on gVisor's kernel, in a fork too" {
	start_on_gvisor
	use_sdks
	scenario ../gvisor/e2b/kernel everywhere
}

@test "commands are streamed, left running, rejoined, fed and killed" {
	start_on_gvisor
	sdk commands
}

@test "a terminal echoes, is resized and is rejoined" {
	start_on_gvisor
	sdk terminals
}

@test "files go in and out in every form, with their user's rights" {
	start_on_gvisor
	sdk files
}

@test "snapshots and forks have the files" {
	start_on_gvisor
	sdk snapshots
}

@test "a port of gVisor's own loopback is reached through the service" {
	start_on_gvisor --audit-log audit
	use_sdks
	scenario ../gvisor/e2b/kernel ports "$URL"
	expect_json "$(jq -s . audit)" 'length > 0' 'all(.layers.network_stack == "gvisor")'
}

@test "runCode keeps Python and JavaScript contexts" {
	start_on_gvisor --audit-log audit
	use_sdks
	scenario interpreter python plain
	scenario interpreter javascript
	expect_json "$(jq -s . audit)" 'length > 0' 'all(.layers.kernel == "gvisor")'
}
