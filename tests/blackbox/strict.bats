#!/usr/bin/env bats
# The policies' own seccomp filters, against the running kernel.

load helpers

add_knock() {
	cp "${PROBE%/*}/knock" rootfs/bin/knock
}

# The error that the filter gives for one of knock's names.
refusal() {
	case $1 in
	io_uring | clone3 | openat2) REFUSAL=ENOSYS ;;
	sctp | netfilter | audit) REFUSAL=EPROTONOSUPPORT ;;
	alg | vsock) REFUSAL=EAFNOSUPPORT ;;
	*) REFUSAL=EPERM ;;
	esac
}

expect_all_refused() {
	local line
	[ "${#lines[@]}" -ge 35 ] || fail "knock did not finish"
	for line in "${lines[@]}"; do
		refusal "${line% *}"
		expect "$line" "${line% *} $REFUSAL"
	done
}

@test "what strict leaves out is refused under every policy but compat, in exec too" {
	while next_policy hardened untrusted; do
		add_knock
		launch
		rt exec "$ID" knock
		expect_all_refused
		rt delete --force "$ID"
		run_script knock
		expect_all_refused
	done
}

@test "under compat the same calls reach the kernel" {
	local line direct
	add_knock
	direct=$(rootfs/bin/knock)
	config 'caps("DAC_READ_SEARCH")'
	run_script knock
	expect "$output" "$direct"
	for line in "${lines[@]}"; do
		refusal "${line% *}"
		# A kernel can be built without io_uring.
		[[ $line == "io_uring "* || ${line#* } != "$REFUSAL" ]] || fail "refused: $line"
	done
}

@test "a config's filter that allows everything opens nothing, and its refusals stay" {
	next_policy hardened
	add_knock
	config 'seccomp([{names: ["mkdir", "mkdirat"], action: "SCMP_ACT_ERRNO", errnoRet: 28},
		{names: ["seccomp"], action: "SCMP_ACT_KILL"}])'
	run_script '! mkdir /tmp/new; knock'
	expect_all_refused
	expect_in "$stderr" "No space left on device"
}

@test "a call of another ABI kills under hardened" {
	require x86_64
	add_knock
	capture rootfs/bin/knock x86
	[ "$status" = 0 ] || skip "this kernel has no x86 ABI"
	run_script 'knock x86; knock x32'
	expect_lines "x86 returned" "x32 returned"
	next_policy hardened
	add_knock
	run_script 'knock x86 || echo $?; knock x32 || echo $?'
	expect_lines 159 159
}

@test "a damaged filter cache changes nothing" {
	local entry
	next_policy hardened
	add_knock
	rm -rf /run/redoubt.d/filters
	run_script true
	entry=$(echo /run/redoubt.d/filters/*)
	# The program follows a header of 40 bytes and the key, whose size is at byte 8. Its first
	# instruction becomes "allow".
	printf '\6\0\0\0\0\0\377\177' |
		dd of="$entry" bs=1 seek=$((40 + $(od -An -j8 -N8 -tu8 "$entry"))) conv=notrunc,nocreat
	run_script knock
	expect_all_refused
}
