#!/usr/bin/env bats
# A workspace's ports, through the service.

load helpers
load sdks

@test "ports: by header and by host name, with the workspace's token unless they are public" {
	use_sdks
	echo '{"templates": {"open": {"public_ports": true}}}' >templates.json
	start --templates templates.json --domain boxes.example
	scenario ports tokens "$URL"
}

@test "ports: a public workspace does not lend its way out to strangers" {
	use_sdks
	echo '{"version": 1, "extends": "agent", "network": {"allow_hosts": ["127.0.0.1:8750"]}}' >online.json
	echo "{\"templates\": {\"online\": {\"public_ports\": true, \"policy\": \"$PWD/online.json\"}}}" >templates.json
	start --templates templates.json
	scenario ports proxy "$URL"
}

@test "ports: an answer arrives as it was sent, and a broken one is never taken for whole" {
	use_sdks
	start
	scenario ports answers "$URL"
}

@test "ports: bodies stream both ways in bounded memory, beside a reader that does not read" {
	use_sdks
	start
	scenario ports streams "$URL" "$(front)"
}

@test "ports: the manual's example runs" {
	use_sdks
	start
	export E2B_API_URL=$URL E2B_SANDBOX_URL=$URL E2B_API_KEY=token-of-alice-0123456789
	run node -e "(async () => { $(example js ports.md) })()"
	expect_lines hello
	metric_is port_requests_total 1
}

@test "ports: WebSockets pass, with and without TLS" {
	use_sdks
	start --request-timeout 2s
	scenario ports sockets "$URL"
	stop
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert \
		-subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
	start --request-timeout 2s --tls-cert cert --tls-key key
	NODE_EXTRA_CA_CERTS=cert scenario ports sockets "${URL/http/https}"
}
