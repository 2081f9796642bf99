#!/usr/bin/env bats
# runCode: the cases that take long, or need Python's libraries for notebooks.

load ../helpers
load ../sdks
load ../e2b

require_module() {
	/usr/bin/python3 -c "import importlib.util as u; exit(not u.find_spec('$1'))" || skip "needs Python's $1"
}

@test "runCode: Python with IPython" {
	require_module IPython
	use_sdks
	start_e2b
	scenario interpreter python ipython
}

@test "runCode: figures and tables, with and without IPython" {
	for module in IPython matplotlib pandas; do require_module $module; done
	use_sdks
	start_e2b
	scenario interpreter figures plain
	scenario interpreter figures ipython
}

@test "runCode: a timeout stops the code, and keeps its context" {
	use_sdks
	start_e2b
	scenario interpreter timeouts
}

@test "runCode: an interpreter that dies says why, and starts afresh" {
	echo '{"templates": {"code-interpreter-v1": {"limits": {"memory": "128m"}}}}' >small.json
	use_sdks
	start_e2b --templates small.json
	scenario interpreter deaths
}

@test "runCode: large code, output and results, and a flood that nobody reads" {
	use_sdks
	start_e2b
	scenario interpreter sizes "$(front)"
}

@test "runCode: variables outlive the service" {
	use_sdks
	start_e2b
	id=$(scenario interpreter leave)
	stop
	start_e2b
	scenario interpreter comeBack "$id"
}

@test "runCode: the examples of docs/run-code.md run" {
	require_module matplotlib
	use_sdks
	start_e2b
	example js run-code.md | sed "s|^import \(.*\) from \('.*'\)|const \1 = require(\2)|" >example.js
	run node -e "(async () => { $(cat example.js) })()"
	expect_lines 42 "[ 'hello\n' ] ZeroDivisionError" /tmp 3
	expect "$(head -c 4 chart.png | tail -c 3)" PNG
}
