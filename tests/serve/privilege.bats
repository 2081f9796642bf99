#!/usr/bin/env bats
# The split between the front and the root side.

load helpers

@test "the front alone holds connections, and is confined" {
	start
	pid=$(front)
	expect "$(ss --no-header --listening --tcp --processes | grep -o 'pid=[0-9]*')" "pid=$pid"
	status=$(tr -s '\t' ' ' <"/proc/$pid/status")
	expect_in "$status" 'Uid: 2147418112 2147418112 2147418112 2147418112' 'Gid: 2147418112' \
		Cap{Inh,Prm,Eff,Bnd,Amb}': 0000000000000000' 'NoNewPrivs: 1' 'Seccomp: 2'
	expect "$(cd "/proc/$pid/root" && echo *)" 'jobs.db jobs.db-wal reserve'
	expect_match "$(cut -d' ' -f5,6 "/proc/$pid/mountinfo")" '^/ rw,nosuid,nodev,noexec[a-z,]*$'
	for namespace in mnt net ipc uts; do
		[ ! "/proc/$pid/ns/$namespace" -ef "/proc/self/ns/$namespace" ]
	done
	expect "$(find -L "/proc/$pid/fd" -mindepth 1 -maxdepth 1 -type d)" ''
	expect "$(grep -lE 'microhttpd|gnutls|sqlite' /proc/{"$pid","$MASTER"}/maps)" "/proc/$pid/maps"
}

@test "in the front's jail, only its own files can be reached" {
	install -d -o $((0x7fff0000)) jail
	run "$ROGUE" jail jail
	expect_lines 'own file: allowed' 'host file: ENOENT' \
		{socket,exec,clone,signal,unshare,link,owner,code}': EPERM' \
		'send: EBADF' 'connect by '{sendto,sendmsg}': EPERM'
}

@test "a worker checks the order itself" {
	expect_in "$("$ROGUE" order good)" 'ran: "verdict":"exited"'
	expect_in "$("$ROGUE" order limit)" 'refused: limits.timeout: 3600 is above'
	expect_in "$("$ROGUE" order name)" 'refused: files: invalid file name'
	expect_in "$("$ROGUE" order command)" 'refused: the order does not suit'
	expect_in "$("$ROGUE" order size)" 'refused: the order is too large'
}

@test "the master ends the service at a request that it does not know" {
	"$ROGUE" request good
	for case in language type data; do
		run "$ROGUE" request $case
		expect "$status" 1
		expect_in "$output" 'the front sent'
	done
}

@test "no token and no earlier job is in the master, a worker or a warm sandbox" {
	[ -z "${REDOUBT_SANITIZED:-}" ] || skip "the sanitizer's mappings are too large to read"
	start
	run_sh 'echo earlier-job' '"stdin": "earlier-job"'
	wait_until eval 'metric_is "pool_ready{language=\"sh\"}" 1 && (($(workers | wc -l) == 1))'
	expect "$(client memory_holds "$(front)" alice earlier-job)" 'alice earlier-job'
	for pid in "$MASTER" "$(workers)" $(pgrep --parent "$(workers)"); do
		expect "$(client memory_holds "$pid" alice token-of earlier-job main.sh)" main.sh
	done
}

@test "a sandbox that cannot be built stops the start" {
	mkdir -p rootfs/bin
	install /bin/true rootfs/bin/sh
	ln -s /tmp rootfs/proc
	refused --rootfs rootfs
	expect_in "$output" 'build a sandbox for sh'
}
