#!/usr/bin/env bats
# What a program reads from the last release's `sandbox`, it can read from today's.

load helpers

@test "upgrade: a job's result and audit lines keep each field and its type" {
	local program policy policies=(untrusted compat)
	install_release
	for program in old new; do
		[ $program = old ] || upgrade
		for policy in "${policies[@]}"; do
			rt sandbox --policy "$policy" --rootfs rootfs --result "$program-$policy.json" \
				--audit-log "$program-$policy.log" true
		done
	done

	for policy in "${policies[@]}"; do
		# shellcheck disable=SC2016
		capture jq -cn --slurpfile old <(cat "old-$policy".{json,log}) --slurpfile new <(cat "new-$policy".{json,log}) '
			def fields: [paths as $path | [$path, (getpath($path) | type)]];
			[($old | length), ($old | fields) - ($new | fields)]'
		expect "$policy: $output" "$policy: [3,[]]"
	done
}
