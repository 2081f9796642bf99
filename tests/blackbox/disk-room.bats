#!/usr/bin/env bats
# An anonymous volume leaves the engine's disk some room. That disk has 200 MiB and 20,000 inodes,
# so its reserve is 10 MiB or 1,000 inodes.

load helpers

HEX=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef

# with_volume NAME SCRIPT: runs the script in the volume $VOLUME once `go` has been called.
with_volume() {
	use_policy hardened
	mkdir disk
	if have vm; then
		modprobe loop
		mkfs.ext4 -q -m "${ROOTS_PERCENT:-0}" -b 4096 -N 20000 -O ^has_journal disk.image 200M
		host_mount -o loop disk.image "$WORK/disk"
	else
		host_mount -t tmpfs -o size=200m,nr_inodes=20000 disk "$WORK/disk"
	fi
	VOLUME=disk/volumes/$1/_data
	mkdir -p "$VOLUME"
	chmod 700 disk/volumes
	config --arg volume "$VOLUME" 'bind($volume; "/mnt"; "rbind")'
	main "cd /mnt; echo ready; until [ -e go ]; do sleep 0.05; done; $2"
	launch
}

go() {
	: >"$VOLUME/go"
}

# leave MIB: someone else fills the disk until that much is free.
leave() {
	fallocate -l $(($(stat -f -c '%a * %S' disk) - $1 * 1048576)) "disk/other-$1"
}

SLOW_WRITER='mkdir -p a/b; while dd if=/dev/zero bs=256k count=1 >>a/b/data; do sleep 0.03; done; echo full'

# bats test_tags=kernel
@test "a container whose anonymous volume grows into the last room is ended, and keeps its data" {
	with_volume "$HEX" "$SLOW_WRITER"
	leave 12
	go
	wait_until gone "$PID"
	expect_not_in "$(<"$LOG")" full
	(($(stat -f -c '%a * %S' disk) > 1048576 && $(stat -c %s "$VOLUME/a/b/data") > 2000000))
	rt explain "$ID"
	expect_in "$output" mounts.keep_free
}

@test "so is one that takes the last inodes" {
	with_volume "$HEX" 'n=0; while touch $(seq $n $((n + 29))); do n=$((n + 30)); sleep 0.05; done; echo full'
	mkdir disk/other
	(cd disk/other && seq $(($(stat -f -c %d .) - 1050)) | xargs touch)
	go
	wait_until gone "$PID"
	expect_not_in "$(<"$LOG")" full
}

@test "one that only shares a disk that fills goes on" {
	with_volume "$HEX" 'dd if=/dev/zero of=data bs=1M count=30; echo written; exec probe idle'
	go
	wait_until has_text "$LOG" written
	for room in 9 6 3; do
		leave "$room"
		exec_script 'echo more >>/mnt/data; sleep 0.4'
	done
	expect_state running
}

@test "a named volume may take all of it" {
	with_volume named "$SLOW_WRITER"
	leave 6
	go
	wait_until has_text "$LOG" full
}

# bats test_tags=kernel
@test "no call takes the blocks that ext4 keeps for root" {
	require vm
	ROOTS_PERCENT=5 with_volume named 'fallocate -l 199M all || echo full'
	go
	wait_until has_text "$LOG" full
	(($(stat -f -c %a disk) < 256))
	dd if=/dev/zero of=disk/hosts bs=1M count=8
}
