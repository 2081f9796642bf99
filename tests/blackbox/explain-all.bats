#!/usr/bin/env bats
# `explain --all` on a mock of containerd, for what is hard to get from a real engine. The engines'
# own lanes have the usual cases.
# shellcheck disable=SC2016

load helpers
load lib/engine

# supervise: starts /main.sh on the engine's layer, as the child of a process with a shim's name.
supervise() {
	BUNDLE=$WORK/containerd/io.containerd.runtime.v2.task/default/$ID
	mkdir -p "$BUNDLE"
	config --arg root "$MERGED" ".root = {path: \$root} | .linux.cgroupsPath = \"$ID\" | ${1:-.}"
	cp config.json "$BUNDLE"
	spawn shim.out env -C "$BUNDLE" bash -c 'exec -a containerd-shim-runc-v2 "$@"' - \
		"${RT[@]}" run --pid-file init.pid "$ID"
	wait_until has_text shim.out ready
}

@test "explain --all counts processes, and weighs writes against scratch space" {
	engine_overlay 1
	rm -r "$UPPER"/{owned,layer}
	main 'probe fork 1100 >/dev/null; fallocate -l 20M /run/big; exec probe idle'
	mv "$UPPER/main.sh" store/image/
	remount_layer
	supervise
	rt explain --all --format json
	expect_json "$output" '.version == 1 and (.containers | length) == 1' \
		'.containers[0] | .policy == "compat" and .processes == 1 and .peak_processes > 1100' \
		'.containers[0].stricter | map([.policy, .obstacles[].kind] | join(" "))[:2]
			== ["persistent processes", "hardened scratch processes"]' \
		'.containers[0].stricter[1].own_policy | .pids.default > 2200 and .scratch.size == "512MiB"'
}

@test "explain --all names the way that opens nothing" {
	engine_overlay 1
	main 'exec probe idle'
	supervise 'bind("/etc/passwd"; "/mnt/passwd"; "bind")'
	rt explain --all
	expect_in "$output" "is writable and reaches the host's /etc; make the bind read-only"
}

@test "explain --all sees a 32-bit program, which then runs under the policy that it offers" {
	require x86_64
	# An ELF header, one segment, and a loop around pause().
	perl -e 'print pack "a16 v2 V5 v6 V8 H*", "\x7fELF\1\1\1", 2, 3, 1, 0x10054, 52, 0, 0, 52, 32, 1, 0, 0, 0,
		1, 0, 0x10000, 0, 93, 93, 5, 4096, "b81d000000cd80ebf7"' | install /dev/stdin rootfs/bin/old
	main 'echo ready; exec old'
	engine_overlay 1
	supervise
	wait_until has_text "/proc/$(<"$BUNDLE/init.pid")/comm" old
	rt explain --all --format json
	expect_json "$output" '.containers[0] | .policy == "compat" and .stricter[0].obstacles[0].kind == "abi"'
	own_policy "$(jq '.containers[0].stricter[0].own_policy' <<<"$output")"
	rt delete --force "$ID"
	config 'args(["sh", "-c", "old & sleep 0.5; kill $!; wait $!; echo $?"])'
	rt run "$ID"
	expect "$output" 143
}

@test "explain --all keeps a workload's names text, and a hostile layer gives a short report" {
	engine_overlay 1
	local name=$'\e[2J"\n\xff' deep
	printf -v deep 'd/%.0s' {1..100}
	mkdir -p "$UPPER/$name" "$UPPER"/many{1..1100} "store/image/$deep" "$UPPER/$deep"
	ln -s / "$UPPER/out"
	mkfifo "$UPPER/fifo"
	rm "$UPPER/owned"
	supervise '.annotations["nerdctl/name"] = "a\u001b[2J\nb\u009b" | bind("/etc"; "/mnt/\u001b[2J"; "rbind ro")'
	rt explain --all
	expect_in "$output" 'a\x1b[2J\x0ab' "too large or too deep"
	expect_not_in "$output" $'\e'
	((${#output} < 8000))
	rt explain --all --format json
	expect_not_in "$output" $'\e'
	expect_json "$output" '.containers[0].name == "a\u001b[2J\nb\u009b"' '.containers[0].stricter[1] | has("own_policy") | not'
}

@test "explain --all does not wait for a volume that never answers, nor believe just any process that calls itself a shim" {
	engine_overlay 1
	mkdir volume
	supervise 'bind($ENV.PWD + "/volume"; "/mnt"; "bind")'
	cp -r containerd forged
	spawn forger.out env -C "${BUNDLE/\/containerd\//\/forged\/}" unshare --pid --fork --kill-child \
		bash -c 'echo ready; exec -a containerd-shim-runc-v2 sleep 600'
	rm "${BUNDLE/\/containerd\//\/forged\/}/init.pid"
	wait_until has_text forger.out ready
	install -m 4755 "$BASH" set-uid
	spawn forger.out env -C "${BUNDLE/\/containerd\//\/forged\/}" \
		bash -c 'exec -a containerd-shim-runc-v2 "$0" -c "echo ready; read <>\$0" "$1"' "$WORK/set-uid" "$BATS_SUITE_TMPDIR/silence"
	wait_until has_text forger.out ready
	mknod /dev/"$ID" c 10 229
	exec 7<>/dev/"$ID"
	rm /dev/"$ID"
	host_mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 silent "$WORK/volume"
	rt explain --all --format json
	exec 7>&-
	expect_json "$output" '.containers | length == 1' '.containers[0].error == "looking took more than 10 seconds"'
}

@test "explain --all does not take a root in a container with the host's pids for conmon" {
	local confined
	mkfifo never
	for confined in 'setpriv --bounding-set -sys_admin --inh-caps -all' 'unshare --map-root-user'; do
		# shellcheck disable=SC2086
		spawn "${confined%% *}.out" $confined bash -c 'exec -a conmon bash -c "echo ready; read <>\$0" "$@"' - \
			"$BATS_SUITE_TMPDIR/silence" -c forged -b "$WORK" -p "$WORK/never"
		wait_until has_text "${confined%% *}.out" ready
	done
	capture timeout "$PATIENCE" "${RT[@]}" explain --all
	expect_in "$output" "No running container"
}

@test "explain --all says so when there is nothing, and takes no id" {
	rt explain --all
	expect_in "$output" "No running container"
	rt explain --all --format json
	expect_json "$output" '.containers == []'
	rt_fails 1 --all explain --all "$ID"
}
