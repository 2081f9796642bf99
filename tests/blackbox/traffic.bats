#!/usr/bin/env bats
# The traffic filter. The container and a test host each have a network namespace, joined by a veth
# pair and to nothing else.

load helpers

# The host is .2 and .3, and ::2 and ::3, with pages on ports 80 and 81. The container is .1 and ::1.
make_network() {
	local side number port
	for side in in out; do
		ip netns add "$ID-$side"
		defer ip netns delete "$ID-$side"
	done
	ip -netns "$ID-in" link add eth0 type veth peer eth0 netns "$ID-out"
	for side in in:1 out:2 out:3; do
		number=${side#*:}
		ip -netns "$ID-${side%:*}" -batch - <<-EOF
			address add 192.0.2.$number/24 dev eth0
			address add 2001:db8::$number/64 dev eth0 nodad
			link set eth0 up
			link set lo up
		EOF
	done
	echo page >shared/index.html
	for port in 80 81; do
		spawn "httpd.$port" ip netns exec "$ID-out" rootfs/bin/httpd -f -p "$port" -h shared
		wait_until fetch_from out "127.0.0.1:$port"
	done
}

fetch_from() {
	ip netns exec "$ID-$1" timeout "${3:-20}" rootfs/bin/wget -qO /dev/null "http://$2/"
}

# launch_with NETWORK: starts a container that serves a page, under a policy with that "network".
launch_with() {
	echo "{\"extends\": \"hardened\", \"network\": $1}" >policy.json
	# shellcheck disable=SC2034
	RT=("$REDOUBT" --policy "$WORK/policy.json" --root "$WORK/state")
	config "share | namespace(\"network\"; \"/run/netns/$ID-in\")"
	main 'httpd -p 8080 -h /shared; exec probe idle'
	launch
}

# expect_reach ADDRESS:PORT=yes|no...: "no" is a refusal by the filter, not a timeout.
expect_reach() {
	local pair wanted=()
	for pair; do wanted+=("${pair#*=} ${pair%=*}"); done
	# shellcheck disable=SC2016
	rt exec "$ID" sh -c 'set -f; for target; do
		case $(timeout 20 wget -qO- "http://$target/" 2>&1) in
		page) echo "yes $target" ;;
		*"not permitted") echo "no $target" ;;
		*) echo "other $target" ;;
		esac
	done' sh "${@%=*}"
	expect_lines "${wanted[@]}"
}

@test "traffic: without the filter, everything passes both ways" {
	make_network
	launch_with '{"filter": false}'
	expect_reach 192.0.2.2:80=yes '[2001:db8::2]:80=yes' 127.0.0.11:8080=yes
	fetch_from out 192.0.2.1:8080
	fetch_from out '[2001:db8::1]:8080'
}

@test "traffic: the filter leaves loopback alone, and refuses all else at once" {
	make_network
	launch_with '{"filter": true}'
	expect_reach 127.0.0.1:8080=yes '[::1]:8080=yes' '[::ffff:127.0.0.1]:8080=yes' 127.0.0.11:8080=no \
		192.0.2.2:80=no '[2001:db8::2]:80=no' '[::ffff:192.0.2.2]:80=no'
	exec_script 'ping -c 1 -W 1 192.0.2.2 2>&1 || true; tftp -g -r x -l - 192.0.2.2 2>&1 || true'
	expect_in "${lines[-1]}" "not permitted"
	expect_not_in "$output" "bytes from"
}

@test "traffic: an incoming packet is dropped before it reaches a socket" {
	make_network
	launch_with '{"filter": true}'
	capture fetch_from out 192.0.2.1:8080 1
	capture fetch_from out '[2001:db8::1]:8080' 1
	# A SYN that got through would have been answered, or have left a half-open connection.
	capture ip netns exec "$ID-in" cat /proc/net/snmp /proc/net/tcp6
	expect_not_in "$output" " 03 "
	expect_match "$output" 'Tcp: 1 200 120000 -1 0 0 0 0 0 [1-9][0-9]* 0 '
}

@test "traffic: rules open their addresses and ports, and no others" {
	make_network
	launch_with '{"filter": true, "allow": ["192.0.2.2:80", "[2001:db8::2/127]:81-90"]}'
	expect_reach 192.0.2.2:80=yes '[::ffff:192.0.2.2]:80=yes' 192.0.2.2:81=no 192.0.2.3:80=no \
		'[2001:db8::3]:81=yes' '[2001:db8::2]:80=no' '[2001:db8::4]:81=no'
	rt delete --force "$ID"
	launch_with '{"filter": true, "allow": ["192.0.2.0/24"]}'
	fetch_from out 192.0.2.1:8080
}

# host_has_datagrams N: so many have come to the host's closed ports.
host_has_datagrams() {
	[[ $(ip netns exec "$ID-out" cat /proc/net/snmp) == *"Udp: 0 $1 "* ]]
}

@test "traffic: a datagram for a loopback address cannot leave on another interface" {
	make_network
	ip netns exec "$ID-out" sh -c 'echo 1 >/proc/sys/net/ipv4/conf/eth0/route_localnet'
	launch_with '{"filter": false}'
	rt exec "$ID" probe datagram eth0 127.0.0.1
	wait_until host_has_datagrams 1
	rt delete --force "$ID"
	launch_with '{"filter": true}'
	rt exec "$ID" probe datagram lo 127.0.0.1
	rt_fails 1 "not permitted" exec "$ID" probe datagram eth0 127.0.0.1
	host_has_datagrams 1
}
