#!/usr/bin/env bats
# The file of languages: variables, binds, limits and images.

load helpers

# offer MEMBERS: writes sh.json with more members for sh.
offer() { echo "{\"version\": 1, \"languages\": {\"sh\": {\"file\": \"a\", \"command\": [\"sh\", \"a\"], $1}}}" >sh.json; }

# The layout "image", whose only sh is in its own PATH.
make_image() {
	"$HERE/../tools/busybox-rootfs" files
	mkdir files/own
	ln -s /bin/busybox files/own/sh
	rm files/bin/sh
	echo "$1" >files/marker
	rm -rf image
	"$HERE/../tools/image-layout" files image \
		'{"Env": ["PATH=/own:/bin", "A=image", "B=image"], "WorkingDir": "/own", "User": "1234"}'
	rm -rf files
}

@test "a job's variables lie on its language's, and reach no other job" {
	offer '"env": {"A": "language", "B": "language", "EMPTY": ""}'
	start
	run_sh 'echo "$A|$B|$C|${EMPTY-unset}|$PYTHONUNBUFFERED"' '"env": {"B": "a=$(b) é\n", "C": "job"}'
	answered 200 '.stdout == "language|a=$(b) é\n|job||1\n"'
	run_sh 'echo "$B|$C"'
	answered 200 '.stdout == "language|\n"'
	run_job '{"command": ["printenv", "A", "C"], "env": {"C": "job"}}'
	answered 200 '.stdout == "job\n"'
	call GET /v1/languages
	expect_not_in "$BODY" '"language"'
}

@test "a bind is read-only, gives any user's rights, and can hold the language's program" {
	mkdir -p /opt/tool/bin data/inner more
	cp /bin/dash /opt/tool/bin/own
	echo public >data/public
	echo inner >more/file
	install -m 600 data/public data/private
	chmod 777 data
	echo '{"languages": {"sh": {"file": "a", "command": ["own", "a"],
		"env": {"PATH": "/opt/tool/bin:/usr/bin"}, "binds": ["more:/data/inner", "/opt/tool", "data:/data"]}}}' >sh.json
	start
	run_sh 'cat /data/public /data/private /data/inner/file; touch /data/new'
	answered 200 '.stdout == "public\ninner\n"' '.stderr | test("private: Permission denied.*\n.*Read-only")'
}

@test "a bind must not show the service's secrets" {
	mkdir shown
	mv tokens shown
	offer '"binds": ["shown:/data"]'
	refused --tokens shown/tokens
	expect_in "$output" '--tokens shown/tokens: jobs could see it'
}

@test "a language's own limits replace its policy's" {
	offer '"limits": {"timeout": 60, "pids": 4}'
	start
	run_sh 'for i in 1 2 3 4 5; do sleep 1 & done' '"limits": {"timeout": 50}'
	answered 200 '.limits_hit == ["pids"]'
}

@test "a bad language stops the start, and the error says where it is" {
	while IFS='|' read -r members cause; do
		offer "$members"
		refused
		expect_in "$output" languages.sh "$cause"
	done <<-'EOF'
		"binds": ["/missing"]|binds[0]: /missing: no such file
		"binds": ["/usr", "/usr:lib"]|binds[1]: expected PATH or SOURCE:PATH
		"binds": ["/usr:/work/"]|binds[0]: expected PATH
		"env": {"A=B": ""}|"A=B" is no name for a variable
		"env": {"A": 1}|env.A: expected a string
		"compile": {}|command
		"compile": {"command": []}|command
		"compile": {"command": ["cc"], "limits": {"scratch": 4096}}|less than a job's files may take
		"image": "missing"|missing
		"image": "a", "rootfs": "/"|image and rootfs contradict each other
	EOF
}

@test "a language runs in its image, which stays while the service does" {
	make_image first
	echo '{"languages": {"sh": {"file": "a", "command": ["sh", "a"], "image": "image", "env": {"B": "language"}},
		"built": {"file": "a", "command": ["sh", "b"], "compile": {"command": ["sh", "a"]}, "image": "image"},
		"absent": {"file": "a", "command": ["python3", "a"], "image": "image"}}}' >sh.json
	start
	expect_in "$(cat log)" 'absent is left out: jobs cannot run python3, since it is not installed in image'
	run_sh 'echo $(cat /marker) $A $B $PWD $(id -u) >out; echo changed >/marker' '"return_files": ["out"]'
	answered 200 '.files.out == "first image language /work 1234\n"' '.exit_code == 1'
	run_job '{"language": "built", "code": "echo echo $(cat /marker) >b"}'
	answered 200 '.stdout == "first\n"'
	expect "$(find -L "/proc/$(front)/fd" -mindepth 1 -maxdepth 1 -type d)" ''
	digest=$("$REDOUBT" image pull image)
	run "$REDOUBT" image remove "$digest"
	expect_in "$output" 'in use'

	# A command in a workspace outlives the service, and must not keep the hold.
	call POST /sandboxes --data '{"templateID": "base"}'
	call POST /execute --data '{"code": "6 * 7"}' --header "E2b-Sandbox-Id: $(jq -r .sandboxID <<<"$BODY")" \
		--header 'E2b-Sandbox-Port: 49999' --header "X-Access-Token: $(jq -r .envdAccessToken <<<"$BODY")"
	expect_in "$BODY" '"text":"42"'
	stop
	"$REDOUBT" image remove "$digest"
}

@test "--image is the root of commands, and of the languages that name none" {
	make_image second
	start --image image
	run_sh 'cat /marker'
	answered 200 '.stdout == "second\n"'
	run_job '{"command": ["cat", "/marker"]}'
	answered 200 '.stdout == "second\n"'
	stop
	refused --image image --rootfs /
	expect_in "$output" '--image and --rootfs'
}

@test "the examples of docs/languages.md run" {
	export T=token-of-alice-0123456789
	launch --listen 127.0.0.1:8750 --state state --tokens tokens --pool 0
	run bash -e -o pipefail -c "$(example sh languages.md)"
	expect_lines '["exited","hello, world\n"]' '["compile_error",true]'
	stop
	mkdir /opt/contest
	echo '#define ANSWER 42' >/opt/contest/answer.h
	example json languages.md | jq 'del(.languages.ruby)' >sh.json
	start
	run_job '{"language": "contest", "code": "#include <answer.h>\nint main(void) { return ANSWER; }"}'
	answered 200 '.exit_code == 42'
}
