#!/usr/bin/env bats
# `explain ID`: what went wrong in a container, also after its engine has removed it.
# shellcheck disable=SC2016

load helpers
load lib/explain

HISTORY=/run/redoubt.d/history.v1

# The policy that `explain` advises for $ID becomes that of what follows.
follow_advice() {
	explain --format json "$ID"
	jq .advice <<<"$output" >advised.json
	use_policy "$WORK/advised.json"
}

# bats test_tags=kernel
@test "denied calls are told with counts after the removal, and the advice allows them" {
	use_policy hardened
	RT+=(--audit-log "$WORK/audit.log")
	config '.process.env += ["TOKEN=hunter2"]'
	main 'probe call ptrace,0 personality,0x40000 ptrace,0 unshare,0x10000000'
	as_engine "${ID}long"
	expect "$SAID" "EPERM EPERM EPERM EPERM"
	explain "${ID}l"
	expect "${lines[0]}" "The policy denied the system call ptrace 2 times (operation not permitted)."
	expect_in "$output" "personality once" '"allow":["ptrace","personality","unshare"]'
	explain --format json "containerd://$ID"
	local wanted='.denied_syscalls == ["ptrace", "personality", "unshare"] and .limits_hit == []
		and .denied_counts == {ptrace: 2, personality: 1, unshare: 1}
		and (.verdict == null or .verdict == "exited" and .exit_code == 0)'
	expect_json "$output" "$wanted" ".id == \"${ID}long\" and .status == \"stopped\""
	expect_json "$(tail -n 1 audit.log)" "$wanted"
	! grep -rq hunter2 $HISTORY || fail "the environment is in the history"
	follow_advice
	as_engine
	expect "$SAID" "ok ok ok ok"
}

@test "a running container is found without --root, and the calls of exec count too" {
	use_policy hardened
	launch
	explain "$ID"
	expect "${lines[0]}" "The policy denied no call, and no limit was reached."
	expect_in "${lines[1]}" "Read-only file system" learn
	exec_script 'probe call ptrace,0 io_uring_setup'
	explain --format json "${ID%x}"x
	expect_json "$output" '.status == "running" and .verdict == null' \
		'.denied_syscalls == ["ptrace", "io_uring_setup"] and .advice.seccomp.allow == ["ptrace"]'
	explain --list
	expect_match "$output" "$ID .* hardened +running +ptrace,io_uring_setup +/bin/sh"
}

@test "what the engine's own filter denies is left to it, or said to be its doing too" {
	use_policy hardened
	config 'seccomp([{names: ["ptrace", "munlockall"], action: "SCMP_ACT_ERRNO", errnoRet: 33}])'
	run_script 'probe call ptrace,0 munlockall'
	expect_lines "EPERM EDOM"
	explain --format json "$ID"
	expect_json "$output" '.denied_syscalls == ["ptrace"]' '.findings[0] | test("own seccomp profile")'
}

@test "a workload that wants a listener of its own is told how, and none is counted then" {
	use_policy hardened
	run_script 'probe call seccomp,1,8'
	expect_lines EBUSY
	follow_advice
	run_script 'probe call seccomp,1,8 ptrace,0'
	expect_lines "EFAULT EPERM"
	explain --format json "$ID"
	expect_json "$output" '.denied_syscalls == null'
}

# bats test_tags=kernel
@test "limits that were reached are told, and the advice lifts them" {
	own_policy '{"pids": {"default": 8}, "memory": {"default": "40m", "no_swap": true},
		"scratch": {"size": "2m"}}'
	config 'limits({})'
	main 'probe fork 10; head -c 2500000 /dev/zero >/tmp/file || echo full; probe allocate 50'
	as_engine
	explain --format json "$ID"
	expect_json "$output" '.verdict == "memory" and .limits_hit == ["memory", "pids", "scratch"]' \
		'.advice | .pids.default == 16 and .memory.default == "80MiB" and .scratch.size == "4MiB"'
	follow_advice
	as_engine
	expect "$SAID" $'10\nallocated'
}

@test "what a container met before a restart is told once, until its policy changes" {
	local id
	id=$(sha256sum <<<"$ID" | cut -c -64)
	own_policy '{"pids": {"default": 8}}'
	config 'limits({})'
	main 'probe call ptrace,0; probe fork 10'
	rt run "$id"
	main 'probe call ptrace,0'
	rt run "$id"
	main true
	rt run "$id"
	explain --format json "$id"
	expect_json "$output" '.limits_hit == [] and (.findings | map(test("^Before a restart"))) == [true, true]' \
		'.advice | .pids.default == 16 and .seccomp.allow == ["ptrace"]'
	explain --suggest "$id"
	expect_json "$output" '.pids.default == 16'
	own_policy '{"pids": {"default": 16}}'
	rt run "$id"
	explain --format json "$id"
	expect_json "$output" '.findings == []'
}

@test "a limit of the engine's is not blamed on the policy" {
	use_policy hardened
	config 'limits({pids: {limit: 5}})'
	run_script 'probe fork 10'
	explain "$ID"
	expect_in "${lines[0]}" "limit of 5 processes" "The engine set that limit"
	expect_not_in "$output" "smallest change"
	run_script 'probe call ptrace,0; probe fork 10'
	explain "$ID"
	expect_in "$output" "would allow it is this policy:" "Read-only file system"
	explain --suggest "$ID"
	expect_in "$stderr" "The engine set that limit"
}

# bats test_tags=kernel
@test "the limits are known though systemd has removed the cgroup" {
	require systemd
	own_policy '{"pids": {"default": 8}, "memory": {"default": "40m", "no_swap": true}}'
	RT+=(--systemd-cgroup)
	config --arg id "$ID" '.linux.cgroupsPath = "system.slice:test:" + $id'
	main 'probe fork 10; probe allocate 50 || true; sleep 1'
	rt create --pid-file pid "$ID"
	slurp PID pid
	cgroup_of memory
	rt start "$ID"
	wait_until test ! -e "$CGROUP"
	rt delete "$ID"
	explain --format json "$ID"
	expect_json "$output" '.limits_hit == ["memory", "pids"] and .peak_pids >= 8'
}

@test "the deadline is told, and a scratch space with too many files" {
	own_policy '{"deadline": 1, "scratch": {"size": "64k"}}'
	main 'i=0; while true 2>/dev/null >/tmp/$((i += 1)); do :; done; sleep 600'
	as_engine
	explain --format json "$ID"
	expect_json "$output" '.verdict == "timeout" and .advice.deadline == 2' \
		'.limits_hit == ["timeout", "inodes", "scratch"]' '.findings[0] | test("deadline, 1 s")'
}

@test "a scratch space that was full for a while is told, though it has room again" {
	own_policy '{"scratch": {"size": "1m"}}'
	main 'cat /dev/zero >/tmp/file 2>/dev/null || sleep 2; rm /tmp/file'
	as_engine
	explain "$ID"
	expect_in "${lines[0]}" "scratch space of 1 MiB was full"
}

@test "a refused create is in the history and the audit log, with all that was refused" {
	use_policy hardened
	config 'caps("SYS_NICE") | bind("/etc"; "/mnt"; "bind ro")'
	rt_fails 1 CAP_SYS_NICE --audit-log audit.log create "$ID"
	expect_in "$stderr" /etc
	explain "$ID"
	expect_match "${lines[0]}" '^It was not created: .*CAP_SYS_NICE'
	explain --format json "$ID"
	expect_json "$output" '.verdict == "refused" and .allowed == false and (.findings | length) == 2'
	expect_json "$(<audit.log)" '.event == "refused" and .verdict == "refused"' \
		'.policy == "hardened" and (.refusals | length) == 2 and .denied_syscalls == []'
	follow_advice
	run_script 'test -e /mnt/passwd'
	explain --format json "$ID"
	expect_json "$output" '.verdict == "exited" and .findings == []'
}

@test "a create that fails for another reason is told as that, and no name steers a terminal" {
	config 'args(["/\u001b[2Jgone\nline"]) | .annotations["nerdctl/name"] = "\u009b\u001b[1m"'
	rt_fails 1 gone create "$ID"
	explain "$ID"
	expect_in "${lines[0]}" 'It could not be created' '\x1b[2Jgone'
	local all=$output
	explain --list
	all+=$output
	explain --format json "$ID"
	expect_json "$output" '.verdict == "failed" and .program == "/\u001b[2Jgone\nline"' '.name == "\u009b\u001b[1m"'
	expect_not_in "$all$output" $'\e'
	expect_not_in "$all$output" $'\xc2\x9b'
	expect_not_in "$all$output" $'\nline'
}

@test "a prefix must name one container, a whole id goes first, and --root narrows the search" {
	main true
	rt run "${ID}a"
	rt run "${ID}ab"
	rt_fails 1 "several containers, such as ${ID}a, ${ID}ab" explain "$ID"
	explain --format json "${ID}a"
	expect_json "$output" ".id == \"${ID}a\""
	rt_fails 1 "does not exist" --root "$WORK/other" explain "${ID}a"
}

@test "a name finds its last container, and one that also begins another's id is ambiguous" {
	main true
	config '.annotations = {"io.kubernetes.cri.sandbox-namespace": "shop",
		"io.kubernetes.cri.sandbox-name": "web", "io.kubernetes.cri.container-name": "proxy"}'
	rt run "old$ID"
	rt run "${ID}a"
	rt explain --format json shop/web/proxy
	expect_json "$output" ".id == \"${ID}a\""
	config --arg name "$ID" '.annotations = {"nerdctl/name": $name}'
	rt run "named$ID"
	rt_fails 1 "several containers, such as ${ID}a, named$ID" explain "$ID"
}

@test "an engine's record gives the name, and one that cannot be read is no error" {
	local layer file text name
	printf -v layer 'store/overlay/%064d' 1
	mkdir -p "$layer" "store/containers/$ID" store/overlay-containers
	main true
	mv rootfs "$layer/merged"
	config --arg root "$WORK/$layer/merged" '.root.path = $root'
	while IFS='|' read -r file text name; do
		echo "$text" >"store/$file"
		rt run "$ID"
		rt explain --format json "$ID"
		expect_json "$output" ".name == $name"
	done <<-END
		containers/$ID/config.v2.json|{"Name": "/web"}|"web"
		containers/$ID/config.v2.json|{"Name": "/w|null
		containers/$ID/config.v2.json|{"Name": ["/web"]}|null
		overlay-containers/containers.json|[1, {"id": "$ID", "names": []}]|null
		overlay-containers/containers.json|[{"id": "x", "names": ["x"]}, {"id": "$ID", "names": ["db"]}]|"db"
		overlay-containers/volatile-containers.json|[{"id": "$ID", "names": ["brief"]}]|"brief"
	END
}

@test "a root that is reached through a link is one root" {
	mkdir real
	ln -s real link
	main true
	rt --root "$WORK/real" run "${ID}gone"
	rt --root "$WORK/link" explain "${ID}gone"
	rt --root "$WORK/link" create "${ID}here"
	capture "$REDOUBT" explain --list
	local listed=$output
	rt --root "$WORK/real" delete --force "${ID}here"
	expect "$(grep -c "${ID}here" <<<"$listed")" 1
}

@test "the history is bounded, quiet containers push out no trouble, and damage is passed over" {
	local turn
	use_policy hardened
	config '.annotations = ([range(3000) | {key: "redoubt.\(.)\("x" * 200)", value: "1"}] | from_entries)'
	rt_fails 1 refuses create "${ID}large"
	config 'args(["/missing"]) | .root.path = "missing"'
	use_policy compat
	explain --format json "${ID}large"
	expect_json "$output" '.verdict == "refused"'
	config 'args(["/bin/true"])'
	# The counter of a ring is four bytes, of which the first is the lowest.
	printf '\177' | dd of=$HISTORY/turns conv=notrunc status=none
	for turn in 1 2 3; do rt run "$ID$turn"; done
	grep -q "${ID}1" $HISTORY/quiet.127
	grep -q "${ID}3" $HISTORY/quiet.1
	expect "$(find $HISTORY -size +32k -not -name 'learned.*' -o -name 'quiet.12[89]' -o -perm /77)" ""
	truncate --size 50 $HISTORY/quiet.127
	sed -i 's/^{"version":1,/{"version":2,/' $HISTORY/quiet.0
	rt explain --list --format json
	expect_json "$output" "map(.id) == [\"${ID}large\", \"${ID}3\"]"
}

# bats test_tags=kernel
@test "a flood of denied calls costs bounded memory, log space and CPU" {
	local before since passed stat private
	own_policy '{"extends": "untrusted", "deadline": "none", "cpu": {"max": "none"}}'
	RT+=(--audit-log "$WORK/audit.log")
	# These numbers have no call.
	main 'exec probe flood 340 80'
	have x86_64 || main 'exec probe flood 300 100'
	since=${EPOCHREALTIME/./}
	launch
	find_keeper
	ticks() { read -r -a stat <"/proc/$KEEPER/stat" && TICKS=$((stat[13] + stat[14])); }
	burst_is_spent() { ticks && ((TICKS > 25)); }
	wait_until burst_is_spent
	before=$TICKS
	sleep 2
	ticks
	# The burst of 20 ticks and a twentieth of its life, since on a busy machine the burst lasts long.
	passed=$(((${EPOCHREALTIME/./} - since) / 10000))
	echo "# the keeper took $TICKS of $passed ticks" >&3
	((TICKS > before && TICKS <= 20 + passed / 20 + 3)) || fail "it took $before, then $TICKS"
	private=$(awk '/^Private_Dirty/ { print $2 }' "/proc/$KEEPER/smaps_rollup")
	echo "# the keeper has $private kB to itself" >&3
	grep -q __asan_init "$REDOUBT" || ((private <= 256)) || fail "it has $private kB"
	expect_in "$(<"/proc/$KEEPER/status")" $'CapPrm:\t0000000000000000'
	rt delete --force "$ID"
	explain "$ID"
	((${#lines[@]} < 60 && $(stat -c %s audit.log) < 16384))
	explain --format json "$ID"
	expect_json "$output" '.denied_counts.ptrace > 100 and (.denied_syscalls | length) > 80'
}

kill_keeper() {
	find_keeper
	kill -KILL "$KEEPER"
	wait_until gone "$KEEPER"
}

# bats test_tags=kernel
@test "without its keeper a container is no weaker, and exec appoints another" {
	local first
	use_policy hardened
	main 'probe call personality,0x40000 >/dev/null; echo ready
		until [ -e /tmp/go ]; do sleep 0.05; done; probe call ptrace,0 seccomp,1,8; sleep 600'
	launch
	kill_keeper
	explain "$ID"
	expect_in "${lines[1]}" "redoubt-keeper, was killed" "Function not implemented"
	exec_script 'probe call ptrace,0; touch /tmp/go'
	expect_lines EPERM
	wait_until has_text "$LOG" "ENOSYS ENOSYS"
	find_keeper
	first=$KEEPER
	expect_in "$(<"/proc/$KEEPER/status")" $'CapPrm:\t0000000000000000'
	exec_script 'probe call ptrace,0'
	find_keeper
	expect "$KEEPER" "$first"
	rt delete --force "$ID"
	wait_until gone "$KEEPER"
	explain --format json "$ID"
	expect_json "$output" '.denied_counts == {personality: 1, ptrace: 2}' '.findings[2] | test("was killed")'
}

@test "a keeper that replaces another guards the host's files too" {
	use_policy hardened
	config share
	launch
	kill_keeper
	exec_script 'cd /shared; mkdir team; chmod 2755 team; touch file; chmod 4755 file || true'
	expect_in "$output$stderr" "Operation not permitted"
	expect "$(stat -c %a shared/team shared/file)" $'2755\n644'
}
