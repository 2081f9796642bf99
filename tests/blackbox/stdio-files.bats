#!/usr/bin/env bats
# Files as the standard descriptors of a process that nobody attends.
# shellcheck disable=SC2016

load helpers

SCRIPT='cat /dev/stdin; echo out >/dev/stdout; echo err >/dev/stderr; echo plain >&2'

# detached ARG...: the runtime, with private files on all three descriptors.
detached() {
	(umask 077 && echo input >in && : >out && : >err)
	"${RT[@]}" "$@" <in >out 2>err 3>&- 4>&- || fail "$(<err)"
}

expect_delivered() {
	expect_file out $'input\nout'
	expect_file err $'err\nplain'
	expect "$(stat -c %u:%g:%a in out err | sort -u)" 0:0:600
}

# bats test_tags=kernel
@test "files as stdio can be reopened by any user, and keep their owner" {
	local filter
	while next_policy; do
		for filter in . userns 'user(1000; 1000)'; do
			[[ $POLICY != compat || $filter != . ]] || continue
			config "$filter"
			main "$SCRIPT"
			detached create --pid-file pid "$ID"
			rt start "$ID"
			wait_until gone "$(<pid)"
			rt delete "$ID"
			expect_delivered
		done
	done
}

@test "the same holds for exec" {
	next_policy hardened
	launch
	detached exec --detach --pid-file pid "$ID" sh -ec "$SCRIPT"
	wait_until gone "$(<pid)"
	rt delete --force "$ID"
	expect_delivered
}

@test "one file for both streams keeps their order, and all is there when delete returns" {
	next_policy hardened
	main 'seq 5000; echo middle >/dev/stderr; seq 5000'
	echo earlier >log
	"${RT[@]}" create --pid-file pid "$ID" >>log 2>&1 3>&- 4>&-
	kill -STOP "$(pgrep --exact redoubt-courier)"
	rt start "$ID"
	wait_until gone "$(<pid)"
	spawn wake sh -c 'sleep 0.5; kill -CONT "$0"' "$(pgrep --exact redoubt-courier)"
	rt delete "$ID"
	cmp log <(echo earlier && seq 5000 && echo middle && seq 5000)
}

@test "a container that does not read its input takes none from the caller" {
	local line
	next_policy hardened
	(umask 077 && printf '%s\n' one two >in)
	{
		read -r line
		rt run --detach "$ID"
		rt delete --force "$ID"
		read -r line
	} <in
	expect "$line" two
}

@test "output waits for room on a full disk" {
	next_policy hardened
	mkdir small
	host_mount -t tmpfs -o size=8k tmpfs "$WORK/small"
	head -c 8k /dev/zero >small/filler
	main 'echo first; sleep 0.2; echo second'
	"${RT[@]}" run --detach --pid-file pid "$ID" >small/log 3>&- 4>&- 2>&1
	wait_until gone "$(<pid)"
	rm small/filler
	rt delete "$ID"
	expect_file small/log $'first\nsecond'
}
