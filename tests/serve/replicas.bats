#!/usr/bin/env bats
# Two replicas behind HAProxy, which is set up as deploy/serve/kubernetes/service.yaml says.

load helpers
load sdks

DOMAIN=redoubt-serve.svc.cluster.local

# start_replica ORDINAL: on 127.0.1.ORDINAL, since all have the same port.
start_replica() {
	start --listen "127.0.1.$1:8750" --state "state-$1" --replica "$1" --url "http://127.0.1.$1:8750" \
		--domain boxes.example --pool 0
	echo "127.0.1.$1" >"names/redoubt-serve-$1.replicas.$DOMAIN"
}

start_name_server() {
	"$HERE/../tools/test-hosts" "$PWD/names" 127.0.0.2 >names.out 3>&- &
	NAME_SERVER=$!
	wait_until has_text names.out ready
	echo 'nameserver 127.0.0.2' >resolv.conf
}

proxy_answers() { curl --silent --fail --output /dev/null "$URL/proxy-healthz"; }

# start_proxy REPLICAS
start_proxy() {
	local haproxy
	haproxy=$("$HERE/../tools/programs" haproxy)
	python3 -c 'import sys, yaml
print(*(each["data"]["haproxy.cfg"] for each in yaml.safe_load_all(sys.stdin) if "haproxy.cfg" in each.get("data", {})))' \
		<"$HERE/../../deploy/serve/kubernetes/service.yaml" | sed 's/bind :/bind 127.0.0.1:/' >haproxy.cfg
	# shellcheck disable=SC2016
	REPLICAS=$1 DOMAIN=$DOMAIN PINS=pins.map LD_LIBRARY_PATH=$(echo "$haproxy"/usr/lib/*-linux-*) \
		unshare --mount sh -c 'mount --bind resolv.conf /etc/resolv.conf && exec "$0" -f haproxy.cfg' \
		"$haproxy/usr/sbin/haproxy" 3>&- &
	PROXY=$!
	wait_until proxy_answers
}

stop_proxy() {
	kill "$PROXY"
	wait "$PROXY" || true
}

# replica_of CLIENT
replica_of() {
	CLIENT=$1 call GET /v2/sandboxes
	[[ ${HEADERS,,} =~ redoubt-replica:\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

@test "replicas: two clients use two replicas through the proxy's one URL" {
	use_sdks
	for name in client-{1..8}; do echo "$name token-of-$name-0123456789"; done >tokens
	start_name_server
	start_replica 0
	first=$MASTER
	start_replica 1
	echo 127.0.1.1 >"names/any-replica.$DOMAIN"
	: >"names/redoubt-serve-7.replicas.$DOMAIN"
	: >pins.map
	start_proxy 2
	for name in client-{1..8}; do on[$(replica_of "$name")]=$name; done
	expect "${!on[*]}" '0 1'
	scenario replicas both "$URL" "${on[@]}"

	CLIENT=${on[0]} run_sh 'echo 42'
	expect_in "$HEADERS" 'http://127.0.1.1:8750/v1/jobs/'
	call GET /sandboxes/7xabcdefghijklmnopqrst
	answered 503 '.message == "its replica is not running"'

	# A pin moves a token, and the workspace that it had is still found by its id.
	CLIENT=${on[0]} call POST /sandboxes --data '{"templateID": "base"}'
	id=$(jq -r .sandboxID <<<"$BODY")
	stop_proxy
	echo "$(printf %s "token-of-${on[0]}-0123456789" | sha256sum | cut -c-64) 1" >pins.map
	start_proxy 2
	expect "$(replica_of "${on[0]}")" 1
	CLIENT=${on[0]} call DELETE "/sandboxes/$id"
	answered 204

	stop_proxy
	kill "$NAME_SERVER"
	stop
	MASTER=$first
}
