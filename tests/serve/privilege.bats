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

@test "a clerk gives the front nothing that the templates do not allow" {
	# The types' numbers never change, since attendants outlive an upgrade.
	create=11 set_hosts=17 snapshot=19 start=22 join=23 input=24
	a=aaaaaaaaaaaaaaaaaaaa b=bbbbbbbbbbbbbbbbbbbb
	mkdir state other
	STATE=$PWD/state run "$ROGUE" clerk "$create id=$a template=base . $create id=../b template=base .
		$create id=$b template=own . $create id=$b template=base own_hosts=1 host=a.test .
		$set_hosts id=$a template=own own_hosts=1 host=a.test . $snapshot id=$a snapshot=../s .
		$snapshot id=$a snapshot=s . $create id=$b template=code-interpreter-v1 snapshot=s .
		$start id=$a arg=true . $input id=$a . $create id=clerks template=base ."
	expect_lines 'done' 'the request names no workspace' 'the template "own" is not on offer' \
		"${lines[3]}" "${lines[3]}" 'the request names no snapshot' 'done' \
		'the snapshot is of another template' 'the request names no program, or no client' \
		"a request of type $input is not allowed now" 'the id is too short'
	expect_in "${lines[3]}" a.test
	STATE=$PWD/other run "$ROGUE" clerk "$join id=$a pid=2 ."
	expect_in "$output" workspace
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
