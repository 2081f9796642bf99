#!/usr/bin/env bats
# Failures half way, a runtime that is killed, and commands that race.

load helpers

# race COUNT ARG...: runs the runtime COUNT times at once, and sets $WINNERS to how many succeeded.
race() {
	local index pids=()
	for ((index = 0; index < $1; index++)); do
		spawn "race.$index" "${RT[@]}" "${@:2}"
		pids+=("$SPAWNED")
	done
	WINNERS=0
	for index in "${pids[@]}"; do
		if wait "$index"; then WINNERS=$((WINNERS + 1)); fi
	done
}

@test "a failure at any step of create leaves nothing, and the id can be used again" {
	while next_policy; do
		expect_refusals <<-'EOF'
			limits({cpu: {cpus: "4000"}}) => cpus
			share | tmpfs("/mnt"; "size=plenty") => /mnt
			.linux.sysctl = {"net.ipv4.no_such_key": "1"} => no_such_key
			hook("createContainer"; "exit 1") => createContainer
			.process.cwd = "/etc/passwd" => not a directory
			args(["nope"]) => executable file not found
		EOF
		config .
		rt_fails 1 "no such file or directory" create --pid-file nope/pid "$ID"
		rt_fails 1 "no such file or directory" run --pidfd-socket nope "$ID"
		expect_nothing_left
		run_script true
	done
}

@test "delete --force cleans up after a runtime that was killed during create" {
	local kind
	while next_policy; do
		for kind in createRuntime createContainer; do
			config --arg out "$WORK/shared" --arg kind "$kind" \
				'hook($kind; "echo waiting >\($out)/\($kind); read -r _ <\($out)/gate || true")'
			mkfifo shared/gate
			spawn out "${RT[@]}" create "$ID"
			wait_until has_text "shared/$kind" waiting
			kill_child "$SPAWNED"
			rt delete --force "$ID"
			expect_nothing_left
			# A hook outside the container is nobody's now.
			: <>shared/gate
			rm shared/gate
		done
	done
}

@test "a container outlives a killed foreground run, or ends with it, and is deleted either way" {
	while next_policy; do
		spawn out "${RT[@]}" run --pid-file pid "$ID"
		wait_until has_text out ready
		wait_until test -s pid
		slurp PID pid
		kill_child "$SPAWNED"
		rt delete --force "$ID"
		gone "$PID"
		expect_nothing_left
	done
}

@test "a container is deleted even if its bundle is gone" {
	while next_policy; do
		launch
		mv rootfs rootfs.moved
		rm config.json
		expect_state running
		rt delete --force "$ID"
		expect_nothing_left
	done
}

@test "of racing creates one wins, of racing starts one, and racing deletes leave nothing" {
	while next_policy; do
		main 'echo started >>/shared/count; exec probe idle'
		config share
		race 4 create "$ID"
		expect "$WINNERS" 1
		expect_state created
		race 4 start "$ID"
		expect "$WINNERS" 1
		wait_until test -s shared/count
		expect_state running
		expect_file shared/count started
		race 4 delete --force "$ID"
		expect "$WINNERS" 4
		expect_nothing_left
	done
}

@test "racing updates of different limits are all kept" {
	local option pids=()
	launch
	for option in --pids-limit=55 --cpu-quota=30000 --cpu-period=200000 --cpuset-cpus=0; do
		spawn "out$option" "${RT[@]}" update "$option" "$ID"
		pids+=("$SPAWNED")
	done
	for option in "${pids[@]}"; do wait "$option"; done
	rt update --cpu-share 512 "$ID"
	expect_limits pids.max=55 cpu=30000/200000 cpuset.cpus=0
}

@test "exec, pause and list racing with delete leave nothing behind" {
	local command pid pids
	while next_policy; do
		launch
		pids=()
		for command in "exec --detach $ID probe idle" "pause $ID" "delete --force $ID" list; do
			# shellcheck disable=SC2086
			spawn "${command%% *}.out" "${RT[@]}" $command
			pids+=("$SPAWNED")
		done
		wait "${pids[2]}"
		wait "${pids[3]}"
		for pid in "${pids[@]:0:2}"; do wait_until gone "$pid"; done
		expect_nothing_left
	done
}

@test "a hook can ask for the state of the container that is being created" {
	config --arg call "${RT[*]} state $ID >$WORK/shared" \
		'hook("poststart"; "\($call)/poststart") | hook("createRuntime"; "\($call)/create || true")'
	launch
	slurp output shared/poststart
	expect_json "$output" ".pid == $PID"
}
