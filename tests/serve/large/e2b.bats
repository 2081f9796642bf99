#!/usr/bin/env bats
# E2B's protocol where it takes long: a file of 1 GiB, real images, and crowds.

load ../helpers
load ../sdks
load ../e2b

@test "e2b: a file of 1 GiB goes in and out in bounded memory, and holds nobody up" {
	start_e2b
	wire gibibyte
}

@test "e2b: a template's image gets the default user, who may use sudo" {
	"$HERE/../tools/busybox-rootfs" busybox
	jq -n --arg image "$("$HERE/../tools/agent-image")" '{templates: {
		debian: {image: $image, user: "dev", env: {FROM: "template"}}, tiny: {rootfs: "busybox"}}}' >templates.json
	start_e2b --templates templates.json
	sdk images
}

@test "e2b: a stream of input outlasts --request-timeout" {
	start_e2b --request-timeout 1s
	sdk quietInput
}

@test "e2b: one workspace cannot keep the service's root processes without end" {
	start_e2b
	wire hoarded_pipes
}

@test "e2b: requests whose clients have gone still count against their client" {
	start_e2b --connections 4
	wire orphans
}

@test "e2b: many clients make, use, pause and kill workspaces at once, and leave nothing" {
	start_e2b
	sdk crowd
	metric_is workspaces_running 0
	expect "$(sandboxes)" ''
	expect "$(cat log)" ''
}
