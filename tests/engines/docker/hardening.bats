#!/usr/bin/env bats
# What "docker run --runtime=redoubt" adds, with no other flag. Where a guard is
# checked, the same container under redoubt-compat shows that the check can fail.

# Scripts in single quotes are for another shell.
# shellcheck disable=SC2016

load helpers

host_uid() {
	stat -c %u "/proc/$(field "$1" .State.Pid)/task"
}

@test "run and exec are hardened, and under compat are not" {
	expect_hardened once "$BUSYBOX"
	idle box
	expect_hardened docker exec box
	RUNTIME=redoubt-compat expect_unhardened once "$BUSYBOX"
}

@test "root is a high uid on the host, in a range of its own for each container" {
	idle one
	idle two
	prints 0 docker exec one id -u
	local first second
	first=$(host_uid one) second=$(host_uid two)
	((first > 65535 && second > 65535))
	((first - second >= 65536 || second - first >= 65536))
}

@test "the image's files keep their owners" {
	prints $'root:root\nroot:shadow\npostgres:postgres' \
		once "$DEBIAN" stat -c %U:%G /bin/bash /etc/shadow /var/lib/postgresql
}

@test "a volume's ids on disk are the container's" {
	local dir
	docker volume create ids
	dir=$(docker volume inspect --format '{{.Mountpoint}}' ids)
	install -o 1234 -g 5678 /dev/null "$dir/old"
	prints 1234:5678 once --volume ids:/data "$BUSYBOX" sh -ec \
		'touch /data/root /data/user; chown 1000:2000 /data/user; stat -c %u:%g /data/old'
	prints $'0:0\n1234:5678\n0:0\n1000:2000' stat -c %u:%g "$dir"{,/old,/root,/user}
}

@test "a fork loop stops at 1024 processes" {
	local loop='
		(count=2; while [ $count -lt 1100 ]; do sleep 60 & echo $((count += 1)) >/tmp/count; done)
		read -r count </tmp/count; echo $count'
	prints 1024 once "$BUSYBOX" sh -c "$loop"
	RUNTIME=redoubt-compat prints 1100 once "$BUSYBOX" sh -c "$loop"
}

@test "io_uring, ptrace and packet sockets are refused even with seccomp=unconfined" {
	local probe='
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
def show(result):
    print("open" if result >= 0 else errno.errorcode[ctypes.get_errno()])
IO_URING_SETUP, PTRACE_TRACEME, AF_PACKET, SOCK_RAW = 425, 0, 17, 3
show(libc.syscall(IO_URING_SETUP, 1, ctypes.create_string_buffer(120)))
show(libc.socket(AF_PACKET, SOCK_RAW, 0))
show(libc.ptrace(PTRACE_TRACEME, 0, 0, 0))'
	run -0 once --security-opt seccomp=unconfined "$DEBIAN" python3 -c "$probe"
	[[ ${lines[*]} =~ ^ENOSYS\ E[A-Z]+\ E[A-Z]+$ ]]

	# A kernel may have io_uring switched off for everyone.
	RUNTIME=redoubt-compat run -0 once --security-opt seccomp=unconfined "$DEBIAN" python3 -c "$probe"
	expect "${lines[*]:1}" "open open"
}

@test "a refusal is a plain message that names the policy, and no log record" {
	local flag message
	for flag in --privileged --cap-add=SYS_ADMIN --pid=host --network=host --ipc=host \
		--volume=/etc:/host-etc --device=/dev/kmsg; do
		run ! once "$flag" "$BUSYBOX" echo started
		# The client sometimes adds a log line of its own.
		message=$(grep -v 'error waiting for container' <<<"$output")
		expect_in "$(grep 'Error response' <<<"$message")" policy
		[[ $message != *started* && $message != *'level='* && $message != *'"level"'* ]]
	done
}

@test "a mock engine socket cannot be mounted" {
	mkdir /run/mock
	socat UNIX-LISTEN:/run/mock/docker.sock,unlink-close=0 /dev/null 3>&- &
	eventually test -S /run/mock/docker.sock
	kill $!
	refuses policy once --volume /run/mock/docker.sock:/docker.sock "$BUSYBOX" true
	RUNTIME=redoubt-compat once --volume /run/mock/docker.sock:/docker.sock "$BUSYBOX" test -S /docker.sock
}

@test "exec and update cannot lift the policy" {
	idle box
	refuses policy docker exec --privileged box true
	docker update --pids-limit -1 box || true
	run -0 docker exec box sh -c "$SHOW_PIDS_LIMIT"
	[[ $output =~ ^[0-9]+$ ]] && ((output <= 32768))
}

@test "untrusted: the workload is nobody, within the policy's ceilings" {
	RUNTIME=redoubt-untrusted prints $'65534\n64\n268435456' \
		once "$BUSYBOX" sh -c "id -u; $SHOW_PIDS_LIMIT; $SHOW_MEMORY_LIMIT"
}

@test "untrusted: a container on the same bridge is out of reach" {
	start web "$BUSYBOX" sh -c "$SERVE_HELLO"
	local fetch=("$BUSYBOX" wget -qO- "http://$(field web .NetworkSettings.IPAddress)/")
	eventually prints hello once "${fetch[@]}"
	RUNTIME=redoubt-untrusted refuses "can't connect" once "${fetch[@]}"
}

@test "untrusted: the deadline ends a workload that ignores SIGTERM" {
	local begin=$SECONDS
	RUNTIME=redoubt-untrusted run -137 once "$BUSYBOX" sh -c 'trap "" TERM; sleep 40; true'
	((SECONDS - begin >= 9))
}
