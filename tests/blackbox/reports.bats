#!/usr/bin/env bats
# Faults that users met in other runtimes, each with others of its kind.

load helpers

@test "a tmpfs without mode= is 1777 on a new path, and takes an existing directory's mode" {
	while next_policy; do
		mkdir -m 710 rootfs/plain rootfs/explicit
		mkdir -m 3775 rootfs/special
		ln -s /special rootfs/link
		config 'tmpfs("/new/deep"; "") | tmpfs("/plain"; "nodev") | tmpfs("/link"; "")
			| tmpfs("/explicit"; "mode=700") | tmpfs("/dev/new"; "size=1m")'
		run_script 'stat -c %a /new /new/deep /plain /special /explicit /dev/new'
		expect_lines 755 1777 710 3775 700 1777
	done
}

@test "a bind on a dangling symlink makes the target inside the rootfs" {
	while next_policy; do
		echo zone >shared/file
		ln -s /usr/share/zoneinfo/Nowhere rootfs/etc/localtime
		ln -s ../../../../../../../../up/file rootfs/etc/climbing
		ln -s "$WORK/outside" rootfs/etc/absolute
		ln -s second/dir rootfs/first
		ln -s /third rootfs/second
		config 'reduce ("localtime", "climbing", "absolute") as $name (.; bind("shared/file"; "/etc/" + $name; "bind ro"))
			| bind("shared"; "/first/below"; "bind")'
		run_script "cat /usr/share/zoneinfo/Nowhere /up/file $WORK/outside /third/dir/below/file /etc/localtime"
		expect_lines zone zone zone zone zone
		[ ! -e outside ]
	done
}

@test "huge, odd or missing user files do not stop a container" {
	local members
	printf -v members 'user%05d,' {1..8000}
	while next_policy; do
		echo "big:x:77:$members" >>rootfs/etc/group
		printf '%s\n' "long:x:7:7:$members:/long:/bin/sh" "" "# comment" broken "bad:x:y:z::/bad:" \
			>>rootfs/etc/passwd
		printf 'last:x:1000:1000::/last:/bin/sh' >>rootfs/etc/passwd
		config 'user(1000; 1000)'
		run_script 'echo "$HOME"'
		expect_lines /last
		rm rootfs/etc/{passwd,group}
		rt run "$ID"
		expect_lines /
		mkfifo rootfs/etc/{passwd,group}
		rt run "$ID"
		expect_lines /
	done
}

@test "the umask is the config's number, zero included, and never the caller's" {
	local pair
	while next_policy; do
		for pair in 23:0027 0:0000 null:0022; do
			config ".process.user.umask = ${pair%:*} | tmpfs(\"/made/here\"; \"\")"
			main 'umask; stat -c %a /made /dev/null'
			umask 077
			rt run "$ID"
			umask 022
			expect_lines "${pair#*:}" 755 666
		done
	done
}

@test "HOME comes from /etc/passwd unless it is set, in exec too" {
	while next_policy; do
		printf '%s\n' near:x:18830:1883::/wrong:/bin/sh broker:x:1883:1883::/var/empty:/bin/sh >>rootfs/etc/passwd
		config 'user(1883; 1883)'
		main 'echo "$HOME"; exec probe idle'
		launch
		expect_file "$LOG" $'/var/empty\nready'
		exec_script 'echo "$HOME"'
		expect_lines /var/empty
		exec_script 'echo "$HOME"' --user 0 --env HOME=
		expect_lines /root
		exec_script 'echo "$HOME"' --user 4242
		expect_lines /
		exec_script 'echo "$HOME"' --env HOME=/chosen
		expect_lines /chosen
	done
}

@test "exec inherits the config's environment, and not its caller's" {
	while next_policy; do
		config '.process.env += ["AAA=bbb"]'
		launch
		SECRET=1 rt exec "$ID" env
		expect_in $'\n'"$output"$'\n' $'\nAAA=bbb\n' $'\nTERM=xterm\n'
		expect_not_in "$output" SECRET
	done
}

@test "a malformed environment entry is refused without printing its value" {
	local entry
	while next_policy; do
		launch
		for entry in 'KEY=hunter2\u0000' =hunter2 hunter2; do
			echo "${BASE_CONFIG/TERM=xterm/"$entry"}" >config.json
			rt_fails 1 env --debug create "$ID-b"
			expect_not_in "$output$stderr" hunter2
			echo '{"cwd": "/", "args": ["/bin/true"], "env": ["'"$entry"'"]}' >process.json
			rt_fails 255 env exec --process process.json "$ID"
			expect_not_in "$output$stderr" hunter2
		done
		config .
		rt_fails 255 env exec --env =hunter2 "$ID" true
		expect_not_in "$output$stderr" hunter2
	done
}

@test "an update of half a pair keeps the other half" {
	while next_policy; do
		config 'limits({cpu: {quota: 500000, period: 1000000}, memory: {limit: 67108864, swap: 134217728}})'
		launch
		rt update --cpu-quota 600000 "$ID"
		expect_limits cpu=600000/1000000
		rt update --cpu-period 900000 "$ID"
		expect_limits cpu=600000/900000
		rt update --memory 96M "$ID"
		expect_limits memory=100663296 swap=134217728
		rt update --memory-swap 160M "$ID"
		expect_limits memory=100663296 swap=167772160 cpu=600000/900000
	done
}

@test "a hook may ignore a large state, or write much before reading it: its status decides" {
	local large='.annotations.large = "x" * 200000 | args(["echo", "ran"])'
	while next_policy; do
		config "$large"' | reduce ("prestart", "createRuntime", "createContainer", "startContainer",
			"poststart", "poststop") as $kind (.; hook($kind; "true"))
			| hook("createRuntime"; "head -c 200000 /dev/zero; head -c 200000 /dev/zero >&2; [ $(wc -c) -gt 200000 ]")'
		rt run "$ID"
		expect "$output$stderr" ran
		config "$large"' | hook("createRuntime"; "exec <&-; exit 3")'
		rt_fails 1 "exit status 3" run "$ID"
	done
}

@test "a hook's input is one compact line, with plain slashes" {
	local input
	while next_policy; do
		config --arg out "$WORK/shared" 'hook("createRuntime"; "cat >\($out)/input") | args(["true"])
			| .annotations = {"a/b": "c/d\n\"é"}'
		rt run "$ID"
		mapfile -t input <shared/input
		expect "${#input[@]}" 1
		expect_in "${input[0]}" "\"bundle\":\"$WORK\"" '"a/b":"c/d\n\"é"'
		expect_not_in "${input[0]}" " "
	done
}

@test "the caller's ignored and blocked signals reach neither init, exec nor a hook" {
	local odd=(env "--ignore-signal=PIPE,HUP,TERM,CHLD" "--block-signal=USR1,TERM,RTMIN+3")
	local clean=$'SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000'
	local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
	while next_policy; do
		launch
		capture "${odd[@]}" "${RT[@]}" exec "$ID" "${show[@]}"
		expect "$status/$output" "0/$clean"
		config --arg busybox "$TEMPLATE/rootfs/bin/busybox" 'args(["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"])
			| .hooks.createRuntime = [{path: $busybox, args: ["awk",
				"/^Sig(Blk|Ign)/ && $2 !~ /^0+$/ { exit 1 }", "/proc/self/status"]}]'
		capture "${odd[@]}" "${RT[@]}" run "$ID-b"
		expect "$status/$output" "0/$clean"
	done
}

@test "stdio that are root's pipes can be reopened, in a user namespace and by any user" {
	local filter script='read -r line </dev/stdin; echo "$line" >/dev/stdout; echo err >/dev/stderr'
	piped() { echo in | "$@" 2>&1 | cat; }
	while next_policy; do
		for filter in userns 'userns | user(1000; 1000)' 'user(1000; 1000)'; do
			config "$filter"
			main "$script"
			capture piped "${RT[@]}" run "$ID"
			expect_lines in err
			# Detached, as under an engine, the process gets the caller's own pipes.
			capture piped "${RT[@]}" run --detach "$ID"
			expect_lines in err
			rt delete --force "$ID"
		done
		config userns
		main 'exec probe idle'
		launch
		capture piped "${RT[@]}" exec --detach --user 7 "$ID" sh -ec "$script"
		expect_lines in err
		expect "$(stat -c %u:%g /dev/null)" 0:0
	done
}
