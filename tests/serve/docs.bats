#!/usr/bin/env bats
# The manual's examples, and the files in deploy/serve, against the running service.

load helpers

@test "the manual's examples run" {
	launch --listen 127.0.0.1:8750 --state state --tokens tokens --pool 1
	export T=token-of-alice-0123456789
	run bash -e -o pipefail -c "$(example sh service.md)"
	expect_lines 42 HELLO
	run python3 -c "$(example python service.md)"
	expect_lines 'exited 6'
}

@test "the OpenAPI file and the alert rules describe this service" {
	start
	client matches_deployment "$HERE/../../deploy/serve"
}

@test "the manual and the man page name every flag" {
	for flag in $("$SERVE" --help | grep -o '^ *--[a-z-]*'); do
		expect_in "$(cat "$HERE/../../docs/service.md")" "\`$flag"
		expect_in "$(tr -d "\\\\" <"$HERE/../../man/redoubt-serve.8")" "$flag"
	done
}

@test "systemd is told when the service is ready, and when it stops" {
	client notifications notify >notified 3>&- &
	listener=$!
	wait_until test -S notify
	NOTIFY_SOCKET=$PWD/notify start
	stop
	wait $listener
	expect_file notified 'READY=1 STOPPING=1'
}
