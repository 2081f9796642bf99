#!/usr/bin/env bats
# runCode, through the official @e2b/code-interpreter and the built-in template. The slow cases are in large/.

load helpers
load sdks
load e2b

@test "runCode: Python without IPython" {
	use_sdks
	start_e2b
	scenario interpreter python plain
}

@test "runCode: JavaScript" {
	use_sdks
	start_e2b
	scenario interpreter javascript
}

@test "runCode: contexts are separate, and can be listed, restarted and removed" {
	use_sdks
	start_e2b
	scenario interpreter contexts
}

@test "runCode: bad requests, wrong tokens and a missing language" {
	"$HERE/../tools/busybox-rootfs" rootfs
	echo '{"templates": {"bare": {"rootfs": "rootfs"}}}' >bare.json
	use_sdks
	start_e2b --templates bare.json
	scenario interpreter refusals
}
