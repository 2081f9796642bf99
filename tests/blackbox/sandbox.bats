#!/usr/bin/env bats
# `sandbox`: what a job finds, and its command line.
# shellcheck disable=SC2016

load helpers
load lib/rootless
load lib/sandbox

@test "sandbox: Python reads its program from stdin, with no set-up at all" {
	require_program python3
	have vm && set -- --timeout 100
	capture "$REDOUBT" sandbox "$@" -- python3 - <<<'print(6*7)'
	expect "$status:$output:$stderr" 0:42:
}

@test "sandbox: Python has threads, a process pool, loopback and temporary files" {
	require_program python3
	job 0 --cpus 2 python3 -c '
import multiprocessing, socket, tempfile
with multiprocessing.Pool(2) as pool: print(pool.map(abs, [-1, -2]))
server = socket.create_server(("localhost", 0))
socket.create_connection(server.getsockname())
tempfile.TemporaryFile().write(b"x")'
	expect_lines '[1, 2]'
	expect_result '.denied_syscalls == []' '.limits_hit == []'
}

@test "sandbox: Node runs" {
	require_program node
	job 0 --cpus 2 node -e 'setTimeout(() => console.log(6 * 7), 1)'
	expect_lines 42
	expect_result '.denied_syscalls - ["io_uring_setup"] == []'
}

@test "sandbox: a C program is compiled and run" {
	require_program cc
	echo 'int puts(const char *); int main(void) { puts("compiled"); return 3; }' >main.c
	job 3 --cpus 2 --copy-in main.c sh -c 'cc -o main main.c && ./main'
	expect_lines compiled
}

@test "sandbox: sh keeps its streams apart, and the result has every field" {
	job 7 sh -c 'echo out; echo err >/dev/stderr; exit 7'
	expect "$output:$stderr" out:err
	expect_result '.verdict == "exited"' '.exit_code == 7' '.signal == null' '.output_bytes == 8' \
		'.limits_hit == []' '.denied_syscalls == []' '.peak_memory_bytes > 0' '.peak_pids >= 1' \
		'.wall_ms >= 0' '.cpu_ms >= 0' '.version == 1' 'length == 13'
}

@test "sandbox: a job is nobody in a range of its own, and sees nothing of the host's but /usr" {
	echo secret >/etc/secret-of-the-host
	defer rm /etc/secret-of-the-host
	SECRET=1 job 0 sh -c 'id -un; pwd; echo "${SECRET-clean}"
		read -r _ host _ </proc/self/uid_map; [ "$host" -gt 65535 ] && echo remapped
		for path in /etc/shadow /etc/secret-of-the-host /root /home /run/redoubt.d; do
			[ ! -e $path ] || echo "sees $path"
		done
		find / /etc /var /sys/fs -xdev -type d -writable | sort
		while read -r _ path _ options _; do
			case $options in rw*) echo "$path" ;; esac
		done </proc/self/mounts | grep -v -e ^/dev -e ^/proc/; ls /proc/self/fd'
	expect_lines nobody /work clean remapped /tmp /work / 0 1 2 3
}

@test "sandbox: scratch space is the job's, and new each time" {
	job 0 sh -ec 'echo >/work/a; echo >/tmp/b; echo >/var/tmp/c; stat -c %u /work'
	expect_lines 65534
	job 0 find /work /tmp -mindepth 1
	expect_lines
}

@test "sandbox: --env and --workdir" {
	PASSED='a b' job 0 --env PASSED --env UNSET --env HOME=/work --env 'X=1=2' --workdir a/b \
		sh -ec 'echo "$PASSED|${UNSET-unset}|$HOME|$X|$PWD"; echo >file; echo >../file'
	expect_lines 'a b|unset|/work|1=2|/work/a/b'
}

@test "sandbox: --rootfs is another root, which stays as it was" {
	job 0 --rootfs rootfs sh -ec 'echo >/work/file; [ -x /bin/probe ]; ! touch /file; ls /work'
	expect_lines file
	[ ! -e rootfs/work ]
}

# bats test_tags=kernel
@test "sandbox: the flags set the cgroup's limits, above the policy's too" {
	start_job --memory 1.5GiB --cpus 1.5 --pids 200 sh -c 'echo ready; exec sleep 600'
	slurp PID "/proc/$SPAWNED/task/$SPAWNED/children"
	PID=${PID% }
	PID=${PID##* } # the keeper is the first
	expect_limits memory=1610612736 pids.max=200 cpu=150000/100000
	kill "$SPAWNED"
	await_job 143
}

@test "sandbox: --policy names another policy, and the host's default has no say" {
	mkdir -p /etc/redoubt
	echo '{"policy": "compat"}' >/etc/redoubt/config.json
	defer rm /etc/redoubt/config.json
	job 0 id -u
	expect_lines 65534
	job 0 --policy hardened id -u
	expect_lines 0
	job 1 --policy compat touch /etc/file
	expect_in "$stderr" "Read-only file system"
}

@test "sandbox: a missing program is 127, and one that cannot run is 126" {
	job 127 no-such-program
	expect_in "$stderr" no-such-program
	expect_result '.verdict == "exited"' '.exit_code == 127'
	job 126 /etc/passwd
}

@test "sandbox: a bad value is refused with its flag's name and an example" {
	local flag value
	while read -r flag value; do
		rt_fails 125 "\"$value\" for $flag" sandbox "$flag" "$value" true </dev/null
		expect_in "$stderr" "such as"
	done <<-'END'
		--timeout soon
		--timeout 0
		--cpu-time -1
		--memory 12x
		--memory 256
		--cpus 2s
		--pids 1.5
		--scratch 99999999999999999999
		--output-limit 0
		--env =x
		--ro /srv:data
		--rw /srv:/
		--rw /srv:/data:ro
		--copy-in file:/etc/file
		--copy-out ../../etc/passwd
		--rootfs /no/such/directory
	END
	rt_fails 125 nonsense sandbox --nonsense true
	rt_fails 125 nonsense sandbox --policy nonsense true
	rt_fails 125 /no/such/file sandbox --result /no/such/file true
	rt_fails 125 /no/such/file sandbox --ro /no/such/file:/data true
	rt_fails 125 policy sandbox --rw /etc:/data true
}

@test "sandbox: a long input arrives whole, and a job need not read it" {
	head -c 3000000 /dev/urandom >input
	"${RT[@]}" sandbox --timeout 100 cat <input >copy
	cmp input copy
	job 0 true </dev/zero
}

@test "sandbox: stdout and stderr in one file keep their order" {
	"${RT[@]}" sandbox --result - sh -c 'echo 1; echo 2 >&2; echo 3; echo 4 >&2' >both 2>&1
	has_text both $'1\n2\n3\n4\n{"version":1,"verdict":"exited"'
}

@test "sandbox: a reader who leaves gives the program SIGPIPE" {
	"${RT[@]}" sandbox --result result.json yes | head -n 1 >first
	expect_result '.verdict == "signaled"' '.signal == 13'
}

@test "sandbox: many at once make the default root together" {
	local pids=() i
	rm -rf /run/redoubt.d/roots
	for i in 1 2 3 4 5 6; do
		(umask 077 && exec "${RT[@]}" sandbox --timeout 100 cat /etc/hostname >"out$i") &
		pids+=($!)
	done
	for i in "${!pids[@]}"; do
		wait "${pids[i]}"
		expect_file "out$((i + 1))" sandbox
	done
}

# bats test_tags=kernel
@test "sandbox: it works rootless in a delegated cgroup, and refuses without one" {
	mkdir -m 700 runtime
	echo in >file
	chown 65534:65534 runtime
	export XDG_RUNTIME_DIR=$WORK/runtime
	become_nobody
	job 125 true
	expect_in "$stderr" cgroup
	job 0 --policy compat true
	delegate_cgroup
	RT=(in_delegated_cgroup "${RT[@]}")
	job 0 --copy-in file --copy-out file:back --rw shared:/shared \
		sh -ec 'echo out >>file; echo >/shared/made; echo >/tmp/file; ln /tmp/file linked'
	expect_file back $'in\nout'
	expect "$(stat -c %u shared/made)" 65534
	job 0 --ro file:/usr/src/app/file cat /usr/src/app/file
	expect_lines in
	job 137 --memory 32m --cpus 2 tail /dev/zero
	expect_result '.verdict == "memory"'
}

@test "sandbox: a refused bind names its way out, and nothing of an engine's or of the job's own" {
	use_policy untrusted
	job 125 --ro /root:/mnt true
	expect_in "$stderr" 'list it under mounts.allow_read_only' 'a policy file which extends "untrusted"'
	expect_not_in "$stderr" redoubt-compat
	expect_not_in "$stderr" /etc/
}
