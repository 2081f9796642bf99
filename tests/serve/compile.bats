#!/usr/bin/env bats
# The compile step. Most tests use a compiler that is a script: it runs the job's code.

load helpers

# run_in LANGUAGE CODE [MEMBERS]
run_in() {
	run_job "$(jq -n --arg language "$1" --arg code "$2" "{\$language, \$code, ${3:-}}")"
}

start_staged() {
	echo '{"version": 2, "languages": {"staged": {"file": "build.sh", "command": ["sh", "run.sh"],
		"env": {"OWN": "own"}, "limits": {"memory": "32m"},
		"compile": {"command": ["sh", "build.sh"], "limits": {"timeout": 60, "memory": "128m"}}}}}' >staged.json
	start --languages staged.json "$@"
}

start_built_in() { launch --listen 127.0.0.1:8750 --state state --tokens tokens --pool 0; }

@test "c: a compile error is not a program's failure, and a warning is not its output" {
	start_built_in
	run_in c 'int main(void) { return 1; }'
	answered 200 '.verdict == "exited"' '.exit_code == 1' '.compile.exit_code == 0' '.compile_output == ""'
	run_in c 'int main(void) { return missing; }'
	answered 200 '.status == "finished"' '.verdict == "compile_error"' '.exit_code == 1' \
		'.compile.verdict == "exited"' '.compile_output | test("main.c:1:.*missing")' \
		'.stderr == .compile_output' '.stdout == ""' '.wall_ms == 0'
	run_in c $'#warning careful\n#include "own.h"\nint main(int c, char **v) { return puts(v[1]) < 0; }' \
		'files: {"own.h": "#include <stdio.h>", main: "kept"}, args: ["a b"], return_files: ["main"]'
	answered 200 '.stdout == "a b\n"' '.stderr == ""' '.compile_output | contains("careful")' '.files.main == "kept"'
	metric_is 'verdicts_total{verdict="compile_error"}' 1
}

@test "cpp: the compiler may take more memory and time than the program" {
	start_built_in
	run_in cpp '#include <iostream>
		struct Early { Early() { std::cout << "sum "; } } early;
		int main() { int a, b; std::cin >> a >> b; std::cout << a + b; std::abort(); }' \
		'stdin: "40 2", limits: {memory: "16m"}'
	answered 200 '.stdout == "sum 42"' '.verdict == "signaled"' '.compile.peak_memory_bytes > 16 * 1048576'
}

@test "java: several files, input, an exception, endless recursion and a compile error" {
	[ -x /usr/bin/javac ] || skip "needs /usr/bin/javac"
	start_built_in
	run_in java $'\xef\xbb\xbf''public class Main { public static void main(String[] args) {
			System.out.print(Twice.of(new java.util.Scanner(System.in).nextInt()) + " é");
			throw new IllegalStateException("late"); } }' \
		'stdin: "21", files: {"Twice.java": "class Twice { static int of(int n) { return 2 * n; } }"}'
	answered 200 '.stdout == "42 é"' '.verdict == "exited"' '.exit_code == 1' '.stderr | contains("late")'
	run_in java 'public class Main { static int f(int n) { return f(n + 1) + 1; }
		public static void main(String[] args) { f(0); } }'
	answered 200 '.verdict == "exited"' '.stderr | contains("StackOverflowError")'
	run_in java 'public class Main { int a = "b"; }'
	answered 200 '.verdict == "compile_error"' '.compile_output | contains("Main.java:1: error")'
}

@test "the program gets the compiler's /work, and nothing else of it" {
	start_staged
	run_in staged 'echo "$OWN:$JOBS"; cat; echo to-stderr >&2; echo x >/tmp/left; sleep 600 &
		echo "echo \$OWN:\$JOBS; cat - given; ls /tmp; pgrep sleep; echo more >>run.sh.copy" >run.sh' \
		'stdin: "input\n", env: {JOBS: "jobs"}, files: {given: "given\n"}, return_files: ["run.sh.copy"]'
	answered 200 '.compile_output | split("\n") | sort == ["", "own:", "to-stderr"]' \
		'.stdout == "own:jobs\ninput\ngiven\n"' '.stderr == ""' '.files["run.sh.copy"] == "more\n"'
	run_in staged 'echo compiled' 'command: ["cat", "build.sh"]'
	answered 200 '.stdout == "echo compiled"' 'has("compile") or has("compile_output") | not'
}

@test "each step has its own limits and its own clock" {
	start_staged
	call GET /v1/languages
	answered 200 '.languages[0] | [.limits, .compile.limits | .timeout, .memory / 1048576] == [10, 32, 60, 128]'
	run_in staged 'sleep 2; head -c 50m /dev/zero | tail | wc -c; touch run.sh' 'limits: {timeout: 2}'
	answered 200 '.verdict == "exited"' '.compile.wall_ms >= 2000' '.wall_ms < 2000' '.compile_output == "52428800\n"'
	run_in staged 'echo "exec tail /dev/zero" >run.sh'
	answered 200 '.verdict == "memory"' '.peak_memory_bytes < 40e6' '.compile.verdict == "exited"'
	run_in staged 'exec tail /dev/zero'
	answered 200 '.verdict == "compile_error"' '.compile.verdict == "memory"' '.exit_code == 137'
	run_in staged 'echo begun; touch run.sh; sleep 60' 'compile_limits: {timeout: 1}, return_files: ["run.sh"]'
	answered 200 '.verdict == "compile_error"' '.compile.verdict == "timeout"' '.compile_output == "begun\n"' \
		'.files == {"run.sh": ""}'
	run_in staged 'printf "\377"; yes'
	answered 200 '.compile.verdict == "output"' '.compile_output | length == 1048576' \
		'.compile_output_base64 | startswith("/3kK")' '.stderr_base64 == .compile_output_base64'
	run_in staged 'head -c 2m /dev/zero >run.sh' 'limits: {scratch: "1m"}'
	answered 200 '.verdict == "compile_error"' '.exit_code == 1' '.stderr | contains("cannot have the files")'
	call POST /v1/jobs --data '{"language": "staged", "code": "", "compile_limits": {"timeout": 61}}'
	answered 400 '.error | startswith("compile_limits.timeout: 61 is above")'
	metric_is sandbox_failures_total 0
}

@test "a link that the compiler leaves shows nothing of the host" {
	start_staged
	echo secret >secret
	run_in staged "ln -s $PWD/secret out; echo 'cat out' >run.sh" 'return_files: ["out"]'
	answered 200 '.stdout == ""' '.exit_code == 1' '.files.out | has("error")'
}

@test "a job can be cancelled while it compiles, and both steps are in the audit log" {
	start_staged --audit-log audit
	run_in staged 'touch run.sh'
	wait_until eval '[ "$(grep -c "$(jq .id body)" audit)" = 4 ]'
	call POST /v1/jobs --data '{"language": "staged", "code": "echo echo ran >run.sh; echo begun; sleep 60"}'
	await_program sleep
	call POST "/v1/jobs/$(jq -r .id body)/cancel"
	answered 200 '.status == "cancelled"' '.verdict == "signaled"' '.compile_output == "begun\n"' '.stdout == ""'
}

@test "a compiler's warm sandbox that dies is replaced" {
	start_staged
	kill -KILL "$(pgrep --newest --exact redoubt-serve --parent "$(workers)")"
	wait_until metric_is sandbox_failures_total 1
	run_in staged 'echo echo ran >run.sh'
	answered 200 '.stdout == "ran\n"'
}
