# shellcheck shell=bash
# Hosts for a container's proxy to reach, after helpers.bash. tests/tools/test-hosts lists what they
# serve. Every name is theirs, since the box's name server becomes theirs; *.hosts.test has TLS.
#
#     start_hosts               on 127.0.0.2. That address is private, so an allow-list needs it
#                               beside the names.
#     start_public_hosts        on $PUBLIC_ADDRESS, in a network namespace of their own. Names are
#                               enough for these. The box's side of the link is $OWN_ADDRESS.
#
# Both leave $WORK/hosts/ca.pem, and $WORK/hosts/log with a line for each lookup and request.

# Public by their form, and set aside for a sinkhole (RFC 7535). The box has no way out in any case.
PUBLIC_ADDRESS=192.31.196.2
OWN_ADDRESS=192.31.196.1

# launch_hosts ADDRESS [WRAPPER...]
launch_hosts() {
	spawn "$WORK/hosts.out" "${@:2}" "$HERE/../tools/test-hosts" "$WORK/hosts" "$1"
	printf 'nameserver %s\nsearch search.test\noptions ndots:5\n' "$1" >"$WORK/resolv.conf"
	host_mount --bind "$WORK/resolv.conf" /etc/resolv.conf
	wait_until has_text "$WORK/hosts.out" ready
}

start_hosts() {
	launch_hosts 127.0.0.2
}

start_public_hosts() {
	ip -batch - <<-EOF
		netns add $ID
		link add $ID type veth peer name far netns $ID
		address add $OWN_ADDRESS/30 dev $ID
		link set $ID up
	EOF
	defer ip netns delete "$ID"
	defer ip link delete "$ID"
	ip -netns "$ID" -batch - <<-EOF
		address add $PUBLIC_ADDRESS/30 dev far
		link set far up
	EOF
	launch_hosts "$PUBLIC_ADDRESS" nsenter "--net=/run/netns/$ID"
}
