#!/usr/bin/env bats
# tests/run, unless-passed and bats-lite never take a failure for a pass.

bats_require_minimum_version 1.5.0
TOOLS=$BATS_TEST_DIRNAME/..

# run_mock_lane STATUS TAP [ARG...]: tests/run in a checkout whose only lane is "tools", with a
# bats that prints TAP and exits with STATUS.
run_mock_lane() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p bin tests/tools/tests
	cp "$TOOLS/../run" tests
	cp "$TOOLS"/{lib.sh,programs,tally.awk} tests/tools
	touch tests/tools/tests/mock.bats
	install /dev/stdin bin/bats <<<$'#!/bin/sh\nprintf "$TAP"; exit "$STATUS"'
	PATH=$PWD/bin:$PATH STATUS=$1 TAP=$2 tests/run "${@:3}"
}

@test "tests/run counts results, and shows a failure in full" {
	run -0 run_mock_lane 0 '1..2\nok 1 a\nok 2 b # skip why\n'
	[ "${lines[-1]}" = "1 passed, 0 failed, 1 skipped" ]
	run -1 run_mock_lane 1 '1..2\nnot ok 1 a\n# the cause\nok 2 b\n'
	[[ $output == *$'not ok 1 a\n# the cause\n1 passed, 1 failed, 0 skipped' ]]
}

@test "tests/run fails a lane that dies, stops early or runs nothing" {
	run -1 run_mock_lane 137 '1..1\nok 1 a\n'
	[ "${lines[-1]}" = "1 passed, 1 failed, 0 skipped" ]
	run -1 run_mock_lane 0 '1..3\nok 1 a\n'
	[ "${lines[-1]}" = "1 passed, 2 failed, 0 skipped" ]
	run -1 run_mock_lane 0 ''
	[ "${lines[-1]}" = "0 passed, 1 failed, 0 skipped" ]
}

@test "tests/run --all fails if a test ran in no lane" {
	run -1 run_mock_lane 0 '1..2\nok 1 a\nok 2 b # skip why\n' --all
	[[ $output == *$'every lane:\ntests/tools/tests: b\n1 passed, 1 failed, 1 skipped' ]]
	run -1 run_mock_lane 0 '1..2\nok 1 - a\nok 2 # SKIP b\n' --all
	[[ $output == *$'every lane:\ntests/tools/tests: b\n'* ]]
	run -0 run_mock_lane 0 '1..4\nok 1 a # skip\nok 2 a in 3s\nok 3 # SKIP b\nok 4 - b\n' --all
}

@test "unless-passed repeats a check that failed, or whose input or arguments changed" {
	cd "$BATS_TEST_TMPDIR"
	check() { REDOUBT_CACHE=cache "$TOOLS/unless-passed" input -- grep "$1" input; }
	echo good >input
	[ "$(check good)" = good ]
	run -0 check good
	[ "$output" = "" ]
	run -1 check other
	echo bad >input
	run -1 check good
	run -1 check good
	rm input
	run ! check good
}

verdicts() {
	env -i PATH="${PATH#"$BATS_LIBEXEC:"}" BATS_TEST_TIMEOUT=3 "$@" |
		sed -En 's/ in [0-9]+s$//; s/ # timeout.*//; /^(not )?ok/p'
}

@test "bats-lite and bats agree on each verdict" {
	cd "$BATS_TEST_TMPDIR"
	echo 'setup_suite() { export SUITE=1; }' >setup_suite.bash
	echo 'helper() { false; true; }' >helper.bash
	sed 's/^case/@test/; s/ { / {\n/; s/; }$/\n}/' >sample.bats <<-'END'
		bats_require_minimum_version 1.5.0
		load helper
		setup_file() { export FILE=1; }
		setup() { [ "$BATS_TEST_DESCRIPTION" != "no: setup" ]; }
		teardown() { [ "$BATS_TEST_DESCRIPTION" != "no: teardown" ]; }
		case "yes: variables" { [ "$SUITE$FILE" = 11 ]; [ -d "$BATS_TEST_TMPDIR" ]; [ $$ = $BASHPID ]; }
		case "yes: run" { run -3 sh -c 'echo a; echo; echo b >&2; exit 3'; [ "${lines[*]}" = "a b" ]; }
		case "yes: stderr" { run ! --separate-stderr sh -c 'echo a; echo b >&2; false'; [ "$output$stderr" = ab ]; }
		case "yes: run goes on" { run -0 helper; }
		case "yes: skip" { skip why; false; }
		case "no: a command" { false; true; }
		case "no: a helper" { helper; }
		case "no: status" { run -1 true; }
		case "no: success" { run ! true; }
		case "no: exit" { exit 1; }
		case "no: setup" { true; }
		case "no: teardown" { true; }
		case "no: timeout" { sleep 10; }
	END
	run verdicts "$TOOLS/bats-lite" sample.bats
	[ "$(grep -cE '^(ok [0-9]+ yes|not ok [0-9]+ no):' <<<"$output")" = 13 ]
	[ "$output" = "$(verdicts bats --tap sample.bats)" ]
}

@test "bats-lite and bats choose the same tests by their tags" {
	cd "$BATS_TEST_TMPDIR"
	printf '%s\n' '# bats file_tags=kernel' '@test "a" {' true '}' >1.bats
	printf '%s\n@test "%s" {\ntrue\n}\n' '' b '# bats test_tags=slow, kernel' c '' d \
		'# bats test_tags=kernels' e >2.bats
	printf '%s\n' '@test "f" {' true '}' >3.bats
	run verdicts "$TOOLS/bats-lite" --filter-tags kernel ./?.bats
	[ "$output" = $'ok 1 a\nok 2 c' ]
	[ "$output" = "$(verdicts bats --tap --filter-tags kernel ./?.bats)" ]
}

@test "bats-lite fails every test of a file whose setup_file fails" {
	cd "$BATS_TEST_TMPDIR"
	printf '%s\n' 'setup_file() { false; true; }' '@test "a" {' true '}' >sample.bats
	run verdicts "$TOOLS/bats-lite" sample.bats
	[ "$output" = "not ok 1 a" ]
}
