#!/usr/bin/env bats
# `sandbox`: the streams and the result, when what lies behind them is unusual or fails.
# shellcheck disable=SC2016

load helpers
load lib/sandbox

@test "sandbox: a result that the job could reach is refused, as is one at a link" {
	local path
	mkdir shared/sub
	ln -s shared/sub inward
	ln -s .. shared/outward
	echo mine >victim
	ln -s victim link
	for path in shared/r shared/sub/r inward/r shared/outward/r; do
		rt_fails 125 "could forge" sandbox --rw shared:/s --result $path true
	done
	rt_fails 125 "could forge" sandbox --rw victim:/s --result victim true
	rt_fails 125 "could forge" sandbox --rw shared:/s --audit-log shared/log true
	rt_fails 125 "could forge" sandbox --policy compat --rw /:/host --result r true
	rt_fails 125 "symbolic link" sandbox --result link true
	expect_file victim mine
}

@test "sandbox: neither a hard link nor a copy lets the job write the result" {
	touch result.json
	ln result.json shared/alias
	job 3 --rw shared:/s --copy-out . --copy-out result.json sh -c 'seq 1000 | tee /s/alias >result.json; exit 3'
	expect_result '.exit_code == 3'
	expect "$(wc -l <result.json)" 1
	rt sandbox --result - printf '{"verdict":'
	expect_json "${lines[1]}" '.exit_code == 0'
}

@test "sandbox: a result that goes to a descriptor is out of the job's reach too" {
	status=0
	"${RT[@]}" sandbox --rw shared:/s --result - true >shared/r 2>errors || status=$?
	"${RT[@]}" sandbox --rw shared:/s --result /dev/fd/5 true 5>shared/r 2>>errors || status=$status,$?
	expect "$status:$(grep -c 'could forge' errors)" 125,125:2
	"${RT[@]}" sandbox --timeout 100 --result - --copy-out . sh -c 'echo forged | tee out >errors; exit 3' \
		>out 2>errors || status=$?
	expect_json "$(<out)" '.exit_code == 3'
	has_text errors '"out" is a file that must not be replaced'
}

@test "sandbox: no copy replaces the audit log, or a link on the way to it" {
	mkdir real
	ln -s real logs
	job 0 --audit-log logs/audit --copy-out . sh -c 'mkdir real fake; echo forged | tee real/audit >fake/audit; ln -s fake logs'
	expect "$(readlink logs)" real
	expect_json "$(jq --slurp . real/audit)" 'length == 2'
	expect_file fake/audit forged
}

@test "sandbox: a result that was redirected by a way that no path showed is an error" {
	mkdir -p shared/sub other
	ln -s shared/hop first
	ln -s ../other shared/hop
	job 125 --rw shared:/s --result first/r sh -c 'ln -sfn sub /s/hop; echo forged >/s/sub/r'
	expect_in "$stderr" "not to be trusted"
}

@test "sandbox: a mistake on the command line leaves the old result" {
	echo old >result.json
	job 125 --ro missing:/data true
	job 125 --copy-in missing true
	job 125 --rw /etc:/data true
	expect_file result.json old
}

@test "sandbox: when stdout is full, the result and the copies come out" {
	status=0
	"${RT[@]}" sandbox --timeout 100 --result result.json --copy-out file \
		sh -c 'seq 100000; echo kept >file' >/dev/full 2>errors || status=$?
	expect "$status" 125
	has_text errors "stdout: no space left"
	expect_result '.verdict == "exited"' '.exit_code == 0'
	expect_file file kept
}

@test "sandbox: when the reader stalls for good, the result and the copies come out, and the wait ends" {
	mkfifo pipe
	exec 8<>pipe
	status=0
	"${RT[@]}" sandbox --timeout 4 --result result.json --copy-out . \
		sh -c 'echo kept >file; mkfifo warned-of; exec yes' >pipe 2>&1 || status=$?
	expect "$status" 124
	expect_result '.verdict == "timeout"'
	expect_file file kept
}

@test "sandbox: input that cannot be read is an error, and not an empty one" {
	job 125 cat <shared
	expect_in "$stderr" "stdin is a directory"
	job 125 cat </proc/self/mem
	expect_in "$stderr" "stdin: input/output error"
	job 0 cat 0>/dev/null
}

# bats test_tags=kernel
@test "sandbox: input from a file is a file, which the job cannot change" {
	printf 'skipped\nfirst\nrest\n' >input
	chmod 600 input
	{
		read -r _
		job 0 bash -c 'stat -L -c %s /dev/stdin; (echo x >&0); read -r line; echo "$line"; cat /dev/stdin'
		read -r left
	} <>input
	expect_lines 11 first first rest
	expect "$left:$(<input)" $'rest:skipped\nfirst\nrest'
}

@test "sandbox: all that Node writes before process.exit() reaches a file" {
	require_program node
	"${RT[@]}" sandbox --timeout 100 --cpus 2 node -e '
		process.stdout.write("x".repeat(5e6)); process.stderr.write("y".repeat(3e6)); process.exit(0)' >out 2>errors
	expect "$(stat -c %s out errors)" $'5000000\n3000000'
	"${RT[@]}" sandbox --timeout 100 --cpus 2 --env NODE_OPTIONS= node -e '
		process.stdout.write("x".repeat(5e5)); process.exit(0)' >out
	expect "$(stat -c %s out)" 500000
}
