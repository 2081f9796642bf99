#!/usr/bin/env bats
# The limits that docs/reliability.md states: what is below them runs, and what is above is refused
# at once.

load helpers

# expect_quick_refusal TEXT: within a second of processor time, and 32 MiB of data.
expect_quick_refusal() {
	capture prlimit --cpu=1 --data=$((32 << 20)) "${RT[@]}" create "$ID"
	expect "$status" 1
	expect_in "$stderr" "$1"
	expect_nothing_left
}

@test "a config that is too large, too deep or has too many values is refused" {
	truncate -s 1G config.json
	expect_quick_refusal "8 MiB"
	head -c 1000000 /dev/zero | tr '\0' '[' >config.json
	expect_quick_refusal "nested more than 64 levels deep"
	config '.process.args = [range(131072) | "x"]'
	expect_quick_refusal "more than 131072 values"
}

@test "too many mounts or id mappings are refused" {
	config '.mounts = [range(8193) | {type: "tmpfs", destination: "/mnt/\(.)"}]'
	expect_quick_refusal "more than the limit of 8192"
	config 'userns | .linux.uidMappings = [range(341) | id_map(.; 100000 + .; 1)[0]]'
	expect_quick_refusal "more than 340 mappings"
}

@test "4,096 binds are made, whatever the descriptor limits of container and caller" {
	while next_policy; do
		config '.process.rlimits = [] | rlimit("RLIMIT_NOFILE"; 16; 16) | tmpfs("/mnt"; "")
			| .mounts += [range(4096) | {source: "shared", destination: "/mnt/\(.)", options: ["bind"]}]'
		main 'grep -c " /mnt/" /proc/self/mounts; ulimit -n'
		capture prlimit --nofile=1024: "${RT[@]}" run "$ID"
		expect_lines 4096 16
	done
}

@test "256 KiB of annotations are kept, as one value or as many" {
	use_policy hardened
	config '.annotations = ([range(16384) | {key: "key\(.)", value: "12345678"}] | from_entries)
		| .annotations.large = ("\u0001" * 262144)'
	capture prlimit --cpu=1 "${RT[@]}" create "$ID"
	expect "$status" 0
	"${RT[@]}" state "$ID" >state.out
	jq -e --slurpfile config config.json '.annotations == $config[0].annotations' state.out
}

# Anything quadratic would take many seconds at these lengths.
@test "the longest lists take time in proportion" {
	local filter
	use_policy hardened
	for filter in '.process.env += [range(100000) | "V\(.)=1"]' \
		'.annotations = ([range(100000) | {key: "k\(.)", value: "v"}] | from_entries)' \
		'.process.user.additionalGids = [range(60000)]' \
		'.linux.maskedPaths += [range(50000) | "/none/\(.)"]' \
		'tmpfs("/mnt"; "") | .mounts[-1].options = [range(100000) | "nodev"]'; do
		jq -c -L "$HERE/lib" "include \"config\"; $filter" <<<"$BASE_CONFIG" >config.json
		attempt prlimit --cpu=2 "${RT[@]}" create "$ID"
		expect "$filter: $status $stderr" "$filter: 0 "
		must delete --force "$ID"
	done
}
