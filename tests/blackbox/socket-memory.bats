#!/usr/bin/env bats
# The memory limit bounds the buffers of a container's sockets, which cgroup v1 counts apart.

load helpers

add_hoard() { cp "${PROBE%/*}/hoard" rootfs/bin/; }

# The kernel lets each connection send a little even beyond the limit, hence the margin.
expect_bounded() { ((output > 0 && output <= 64)) || fail "$output MiB held under a limit of 32"; }

# bats test_tags=kernel
@test "socket memory: unread connections hold no more than the memory limit" {
	while next_policy; do
		add_hoard
		config 'limits({memory: {limit: 33554432, swap: 33554432}})'
		main 'exec hoard'
		capture "${RT[@]}" run "$ID"
		# On v2 the buffers can leave no memory for the process, which is then killed.
		{ have v2 && [ "$status" = 137 ]; } || expect_bounded
	done
}

@test "socket memory: the bound follows an update" {
	require v1
	add_hoard
	launch
	rt update --memory 32m "$ID"
	exec_script hoard
	expect_bounded
	rt update --memory -1 "$ID"
	exec_script hoard
	((output > 64)) || fail "only $output MiB held without a limit"
}
