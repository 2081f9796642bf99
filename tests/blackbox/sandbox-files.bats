#!/usr/bin/env bats
# `sandbox`: binds, and copies in and out.
# shellcheck disable=SC2016

load helpers
load lib/sandbox

@test "sandbox: --rw lets the job write where the owner can, as that owner" {
	mkdir roots theirs
	chown 1234:1235 theirs
	job 0 --rw roots:/a --rw theirs:/work sh -ec 'echo >/a/file; echo >file; ! chmod u+s /a/file'
	expect "$(stat -c %u:%g:%a roots/file theirs/file theirs)" $'0:0:644\n1234:1235:644\n1234:1235:755'
}

@test "sandbox: --ro can be read even where it is private, and never written" {
	mkdir -m 700 private
	mkdir public private/inner
	echo one >private/file
	echo two >public/file
	(umask 077 && echo key >public/key)
	job 0 --ro private:/a --rw shared:/a/inner --ro public:/b \
		sh -ec 'cat /a/file /b/file /b/key; ! touch /a/new && echo >/a/inner/made'
	expect_lines one two key
	expect_in "$stderr" "Read-only file system"
	[ -e shared/made ]
}

@test "sandbox: files and trees that are copied in are the job's own" {
	mkdir -p tree/deep
	echo data >tree/deep/file
	ln -s /etc/passwd tree/link
	printf '#!/bin/sh\n%s\n' 'echo more >>tree/deep/file; find . /tmp/a ! -type d -printf "%p %u %m\n" | sort' >script
	chmod 4755 script
	job 0 --copy-in script --copy-in tree --copy-in tree/deep/file:/tmp/a/b ./script
	expect_lines './script nobody 755' './tree/deep/file nobody 644' '/tmp/a/b nobody 644'
	expect_in "$stderr" link "not copied"
	expect_file tree/deep/file data
}

@test "sandbox: more than scratch space holds is not copied in, and nothing runs" {
	head -c 2m /dev/zero >large
	job 125 --scratch 1m --copy-in large echo ran
	expect_lines
	expect_in "$stderr" large --scratch
	job 125 --copy-in missing echo ran
	expect_in "$stderr" missing "no such file"
}

@test "sandbox: copies come out without links, special files or set-uid bits" {
	mkdir into
	echo old >one
	echo '{"extends": "untrusted", "seccomp": {"allow_set_id": true}}' >policy.json
	job 0 --policy policy.json --copy-out one --copy-out /work/one:into --copy-out /tmp/out:tree sh -ec '
		echo 1 >one; mkdir -p /tmp/out/deep; cd /tmp/out; echo 2 >deep/two; chmod 6777 deep/two
		ln -s /etc/passwd link; ln -s / up; mkfifo fifo'
	expect_file one 1
	expect_file into/one 1
	expect "$(find tree -printf '%p %u %m\n')" $'tree root 755\ntree/deep root 755\ntree/deep/two root 755'
}

@test "sandbox: the caller, and not the job, says whether a copy is merged into a directory" {
	mkdir project named slash dot whole out
	echo mine >project/Makefile
	job 0 --copy-out report.txt:project --copy-out out:named --copy-out out/:slash --copy-out out/.:dot \
		--copy-out /work:whole --copy-out out --copy-out out:new \
		sh -ec 'mkdir report.txt out; echo theirs >report.txt/Makefile; echo >out/a'
	expect_file project/Makefile mine
	expect_file project/report.txt/Makefile theirs
	expect "$(find named slash dot whole/out out new -type f | paste -s -d ' ')" \
		'named/out/a slash/a dot/a whole/out/a out/a new/a'
	job 125 --copy-out Makefile/:project sh -c 'echo theirs >Makefile'
	expect_in "$stderr" "not a directory"
	expect_file project/Makefile mine
	cd whole
	job 0 --copy-out . sh -c 'echo here >new'
	expect_file new here
}

@test "sandbox: a link is never followed out of the job, nor on the host's side" {
	echo mine >victim
	job 125 --copy-out link:a --copy-out up/passwd:b --copy-out missing:c --copy-out fifo:d --copy-out good \
		sh -ec 'ln -s /etc/passwd link; ln -s /etc up; mkfifo fifo; echo >good'
	expect_in "$stderr" "link: a symbolic link" "up/passwd: a symbolic link" "missing: no such file"
	[[ ! -e a && ! -e b && ! -e c && ! -e d && -e good ]]
	job 125 --rw shared:/shared --copy-out file:shared/file --copy-out dir:shared/dir \
		sh -ec 'echo theirs >file; mkdir dir; cp file dir/victim; ln -s ../victim /shared/file; ln -s .. /shared/dir'
	expect_file victim mine
}

@test "sandbox: holes, hard links and depth cannot blow a copy up" {
	job 125 --scratch 2m --copy-out sparse --copy-out links --copy-out links/a:again --copy-out deep sh -ec '
		truncate -s 1G sparse; mkdir links; head -c 1200k /dev/zero >links/a; ln links/a links/b
		path=deep; while [ ${#path} -lt 600 ]; do path=$path/d; done; mkdir -p $path'
	expect_in "$stderr" "links/a: more than 2 MiB" "directories deep"
	expect "$(stat -c %s:%b sparse)" 1073741824:0
	[[ links/a -ef links/b && ! -e again ]]
}

@test "sandbox: entries that cannot come out do not cost the rest of their tree" {
	mkdir -p tree/d/taken
	job 125 --copy-out tree sh -ec '
		mkdir -p tree/d; cd tree; echo >a; echo >d/a; echo >d/taken; echo >d/z; echo >z'
	expect_in "$stderr" "tree: d/taken: a directory is in the way"
	[[ -e tree/a && -e tree/d/a && -e tree/d/z && -e tree/z ]]
}

@test "sandbox: files come out of a job that was killed, whose status stands" {
	job 137 --output-limit 1k --copy-out partial --copy-out missing sh -c 'echo so far >partial; exec yes'
	expect_file partial "so far"
}

@test "sandbox: a bound file does not come out as its empty mount point" {
	mkdir project
	echo source >project/main
	job 0 --rw project/main:/work/main --copy-out .:project cp main built
	expect_file project/main source
	expect_file project/built source
}

@test "sandbox: a file that is replaced keeps its owner and mode, or stays if the disk is too full" {
	mkdir disk
	host_mount -t tmpfs -o size=64k tmpfs "$WORK/disk"
	echo old >disk/file
	chown 1234:1235 disk/file
	chmod 600 disk/file
	job 125 --copy-out file:disk/file sh -c 'head -c 100k /dev/zero >file'
	expect_in "$stderr" "no space left"
	expect "$(ls -A disk):$(<disk/file)" file:old
	job 0 --copy-out file:disk/file sh -c 'echo new >file'
	expect "$(stat -c %u:%g:%a disk/file):$(<disk/file)" 1234:1235:600:new
}

@test "sandbox: as for cp, a name that ends in a slash never becomes a file" {
	echo a >a
	job 125 --copy-out a:out/ --copy-out b:out/. --copy-out d:tree/ sh -c 'mkdir d; touch a b d/c'
	expect_in "$stderr" "a: out/ is not a directory" "b: out/ is not a directory"
	[[ ! -e out && -e tree/c ]]
	job 125 --copy-in a:in/ true
	expect_in "$stderr" "in/ is not a directory" in/a
	job 0 --copy-in tree:in/ --copy-in a:in/ --copy-out in/a:tree/ ls in
	expect_lines a c
	expect_file tree/a a
}

@test "sandbox: copies keep times, and links that stay inside the tree, both ways" {
	local listing='find . -printf "%p %y %n %T@ %l\n" | sort'
	mkdir -p tree/sub
	echo >tree/a.c
	ln tree/a.c tree/sub/hard
	ln -s ../a.c tree/sub/soft
	touch -d 2001-01-01 tree/a.out tree/sub
	job 0 --copy-in tree --copy-out tree:back sh -c "cd tree; $listing"
	expect "$output" "$(cd tree && eval "$listing")"
	expect "$output" "$(cd back && eval "$listing")"
}

@test "sandbox: what claims no size is copied in whole" {
	job 0 --copy-in /proc/version --copy-in /sys/devices/system/cpu/possible --copy-in <(echo piped):pipe \
		cat version possible pipe
	expect_lines "$(</proc/version)" "$(</sys/devices/system/cpu/possible)" piped
}

@test "sandbox: names may have colons" {
	mkdir 12:00
	echo one >12:00/a:b
	echo two >c:d
	job 0 --copy-in c:d --copy-in 12:00/a:b:e --ro 12:00 --ro 12:00:/f --copy-out e:12:00/g:h --copy-out 'c\:d:i' \
		cat c:d e "$WORK/12:00/a:b" /f/a:b
	expect_lines two one one one
	expect_file 12:00/g:h one
	expect_file i two
}

@test "sandbox: a bind that a link leads onto scratch space is not taken for it" {
	mkdir -m 777 open
	echo data >file
	job 0 --rw open:/var/tmp --workdir /tmp touch made
	expect "$(stat -c %u:%g open)" 0:0
	job 125 --rw open:/var/tmp --copy-in file:/tmp/file true
	expect_in "$stderr" "is a bind"
	expect "$(ls open)" made
}

@test "sandbox: a copy out of a bind is an error, and no empty directory" {
	mkdir bound
	job 125 --rw bound:/work/out --copy-out out --copy-out out/made touch out/made
	expect_in "$stderr" "out is a bind" "out/made is a bind"
	expect "$(ls -d bound/made out 2>/dev/null)" bound/made
}

@test "sandbox: a job's hard link does not give an old file another's mode" {
	(umask 077 && echo old >private)
	ln private alias
	job 0 --copy-out . sh -c 'echo new >open; ln open private'
	expect "$(stat -c %a private):$(<private)" 600:new
}
