#!/usr/bin/env bats
# Many commands at once, and an image that changes while it is set up.

load helpers

# at_once COUNT COMMAND...: runs `COMMAND... INDEX` that many times. All must succeed.
at_once() {
	local index pid pids=()
	for ((index = 0; index < $1; index++)); do
		"${@:2}" "$index" 3>&- 4>&- &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid" || fail "one of $1 failed: ${*:2}"
	done
}

try_create() {
	if "${RT[@]}" create "$ID" >/dev/null 2>"lost.$1"; then
		echo "$1" >>winners
	else
		expect_in "$(<"lost.$1")" "already exists"
	fi
}

# It may be refused, or its process killed, but it may not hang or crash.
contend() {
	local commands=("exec $ID true" "pause $ID" "resume $ID" "kill $ID USR1" "state $ID" "ps $ID"
		"update --pids-limit 30 $ID" "exec --detach $ID sleep 100" "delete --force $ID" "kill $ID KILL")
	local command=${commands[($1 + TURN) % ${#commands[@]}]} result=0
	# shellcheck disable=SC2086
	timeout --foreground "$PATIENCE" "${RT[@]}" $command >"said.$1" 2>&1 || result=$?
	case $result:$command in
	0:* | 137:exec* | 138:exec* | 255:exec*) ;;
	1:*) [[ $command != delete* ]] ;;
	*) false ;;
	esac || fail "status $result from $command" "$(<"said.$1")"
}

# A directory named for its range is each container's proof that no other has the same.
life_cycles() {
	local cycle id pid first
	for ((cycle = $2; cycle < $1; cycle += 16)); do
		id=$ID$cycle
		"${RT[@]}" create --pid-file "pid.$2" "$id" >/dev/null
		slurp pid "pid.$2"
		read -r _ first _ <"/proc/$pid/uid_map"
		mkdir "ranges/$first" || fail "the range from $first is leased twice"
		"${RT[@]}" start "$id"
		"${RT[@]}" kill "$id" KILL
		rmdir "ranges/$first"
		"${RT[@]}" delete --force "$id"
	done
}

swapped() {
	rm -rf rootfs/{volume,link}
	mkdir rootfs/volume
	ln -s "$1" rootfs/link
	SWAP_A=$WORK/rootfs/volume SWAP_B=$WORK/rootfs/link disturbed "$2" swap run "$ID"
	[ -n "$CALL" ] || expect "$status $stderr" "0 "
	[[ $status = 0 || ($status = 1 && -n $stderr) ]] || fail "$WHEN: status $status"
	expect "$WHEN: $(echo outside/*)" "$WHEN: outside/secret"
	expect_not_in "$output" secret
	expect_clean_host "$WHEN"
}

@test "of 20 racing creates, one wins" {
	local round winners
	use_policy hardened
	note_host
	size 2 50
	for ((round = 0; round < SIZE; round++)); do
		: >winners
		at_once 20 try_create
		mapfile -t winners <winners
		expect "${#winners[@]}" 1
		must start "$ID"
		must delete --force "$ID"
		expect_clean_host "round $round"
	done
}

@test "racing exec, kill, pause, update and delete neither hang nor leave anything" {
	size 5 200
	while next_policy; do
		note_host
		for ((TURN = 0; TURN < SIZE; TURN++)); do
			must run --detach "$ID"
			at_once 10 contend
			expect_clean_host "round $TURN"
		done
	done
}

# The pool is hardly larger than the need, so ranges are used again all the time.
@test "life cycles, 16 at a time, leave the host as it was and never share a range" {
	local began=$SECONDS
	use_policy hardened
	echo "redoubt:500000:$((17 * 65536))" >pool
	touch /etc/sub{u,g}id
	host_mount --bind pool /etc/subuid
	host_mount --bind pool /etc/subgid
	mkdir ranges
	note_host
	size 64 5000
	at_once 16 life_cycles "$SIZE"
	expect_clean_host "$SIZE life cycles"
	figure "$SIZE life cycles in $((SECONDS - began)) s"
}

@test "a mount target that becomes a symbolic link never leads outside the root" {
	while next_policy; do
		mkdir -m 777 outside
		touch outside/secret shared/file
		config '.root.readonly = false | tmpfs("/volume"; "tmpcopyup") | tmpfs("/volume/a/b"; "")
			| bind("shared/file"; "/volume/file"; "bind") | bind("shared"; "/link/c"; "rbind")'
		main 'echo /volume/* /link/*'
		note_host
		sweep 10 swapped "$WORK/outside"
		sweep 10 swapped ../outside
	done
}
