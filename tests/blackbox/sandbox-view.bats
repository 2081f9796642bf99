#!/usr/bin/env bats
# `sandbox`: the job's root is an ordinary one, and shows none of the host's secrets.
# shellcheck disable=SC2016

load helpers
load lib/sandbox

# bats test_tags=kernel
@test "sandbox: under every policy the host's view shows only what any user may read" {
	local policy
	mkdir -p src/closed settings
	echo open | tee src/open src/closed/file src/roots src/nobodys settings/password >/dev/null
	chmod 700 src/closed
	chmod 640 src/roots src/nobodys
	chown 65534:65534 src/nobodys
	host_mount --bind src /usr/local/src
	host_mount --bind settings /usr/local/etc
	for policy in untrusted hardened compat; do
		job 1 --policy $policy sh -c 'cd /usr/local; ls -A etc
			cat src/open src/closed/file src/roots src/nobodys /proc/cmdline /proc/config.gz'
		expect_lines open
	done
	job 0 --ro settings:/usr/local/etc/app cat /usr/local/etc/app/password
	expect_lines open
}

@test "sandbox: a file of /etc that is closed to others stays out, and a new version gets in" {
	echo first >table
	host_mount --bind table /etc/shells
	job 0 cat /etc/shells
	expect_lines first
	echo second >table
	job 0 cat /etc/shells
	expect_lines second
	chmod 600 table
	job 1 cat /etc/shells
}

@test "sandbox: protocols and services have their numbers, and there are terminals" {
	require_program python3
	[ -e /etc/services ] || skip "needs /etc/services"
	job 0 --cpus 2 python3 -c '
import os, socket
print(socket.getprotobyname("tcp"), socket.getservbyname("http"), os.ttyname(os.openpty()[1]))'
	expect_lines '6 80 /dev/pts/0'
}

# bats test_tags=kernel
@test "sandbox: a file can be renamed and linked between /tmp and /work, in any root" {
	local script='echo >/tmp/a; mkdir /tmp/d; ln /tmp/a /work/b; before=$(stat -c %i /tmp/d)
		mv /tmp/d /work; [ "$(stat -c %i /work/d)" = "$before" ]'
	job 0 sh -ec "$script"
	job 0 --rootfs rootfs --policy ephemeral sh -ec "$script; echo >/bin/new"
	mkdir -p rootfs/tmp
	chmod 1777 rootfs/tmp
	echo image >rootfs/tmp/old
	job 0 --rootfs rootfs --policy hardened sh -ec "$script; cat /tmp/old; touch /new /bin/new || true"
	expect_lines image
	expect_in "$stderr" "/new: Permission denied" "/bin/new: Read-only"
}

# bats test_tags=kernel
@test "sandbox: a bind can go where a read-only directory has no mount point" {
	mkdir app below
	echo app >app/file
	echo below >below/file
	host_mount --bind below /usr/local/src
	job 0 --policy hardened --ro app:/usr/src/app --ro app:/usr/src/other --ro app/file:/bin/new-tool \
		--rw shared:/usr/zz/out --ro app:/a --ro below:/a/new sh -c '
		cat /usr/src/app/file /usr/src/other/file /usr/bin/new-tool /usr/local/src/file /a/new/file
		echo >/usr/zz/out/made; for dir in /usr /usr/src /usr/bin /a; do touch $dir/x && echo $dir; done; true'
	expect_lines app app app below below
	[[ -e shared/made && ! -e app/new && ! -e /usr/zz && ! -e /usr/src/app ]]
}

# bats test_tags=kernel
@test "sandbox: in a bind the job has the owner's rights, whatever a file's group" {
	mkdir -p tree/sub
	touch tree/sub/staff tree/large tree/open tree/closed
	chown -R 1000:1000 tree
	chown 1000:50 tree/sub tree/sub/staff
	chown 1000:200000 tree/large
	chown 0:0 tree/open tree/closed
	chmod 666 tree/open
	job 0 --rw tree:/t sh -c 'cd /t; for file in sub/staff sub/new large open closed; do (echo >>$file) && echo $file; done; true'
	expect_lines sub/staff sub/new large open
	expect "$(stat -c %u:%g tree/sub/staff tree/sub/new)" $'1000:50\n1000:1000'
}

# bats test_tags=kernel
@test "sandbox: a job can read its memory limit, and cannot change it" {
	job 0 --policy hardened --memory 64m sh -c 'cd /sys/fs/cgroup; file=memory.max
		[ -e $file ] || file=memory/memory.limit_in_bytes
		(echo 1G >$file); cat $file'
	expect_lines 67108864
}

@test "sandbox: Java sizes its heap to the job's memory" {
	require_program java
	have vm && skip "too slow in the virtual machine"
	cat >Churn.java <<-'END'
		class Churn { public static void main(String[] args) {
			byte[][] alive = new byte[200][];
			for (int i = 0; i < 20000; i++) alive[i % 200] = new byte[100000];
			System.out.println(Runtime.getRuntime().maxMemory() < 256 << 20);
		} }
	END
	job 0 --cpus 2 --copy-in Churn.java java Churn.java
	expect_lines true
}

@test "sandbox: a correct program passes under the sanitizers, and a wrong one does not" {
	require_program gcc
	have vm && skip "too slow in the virtual machine"
	echo 'int puts(const char *); int main(int n, char **a) { char *p = __builtin_malloc(2);
		p[n] = 0; __builtin_free(p); puts("ran"); }' >main.c
	job 1 --cpus 2 --copy-in main.c sh -ec 'gcc -fsanitize=address main.c; ./a.out; ./a.out too far'
	expect_lines ran
	expect_in "$stderr" heap-buffer-overflow
}

# bats test_tags=kernel
@test "sandbox: a job's resource limits are not its caller's" {
	head -c 200000 /dev/zero >input
	RT=(prlimit --stack=1000000: --nofile=200: --fsize=100000: --cpu=100: "${RT[@]}")
	job 0 bash -c 'ulimit -s; ulimit -Hs; ulimit -f; ulimit -t; wc -c; (($(ulimit -n) > 1000))' <input
	expect_lines 262144 unlimited unlimited unlimited 200000
}

@test "sandbox: recursion may use the job's memory for its stack" {
	require_program gcc
	echo 'int f(int n) { volatile char a[1000]; a[0] = 0; return n ? f(n - 1) + a[0] : 0; }
		int main(void) { return f(40000); }' >main.c
	job 0 --cpus 2 --copy-in main.c sh -c 'gcc main.c && ./a.out'
}
