#!/usr/bin/env bats
# A workspace's files: putting them away, snapshots, copies and binds. Only `delete` destroys any.
# shellcheck disable=SC2016

load helpers
load lib/rootless
load lib/workspace

# Changes of every kind that an overlay stores in its own way, and a listing that shows them.
CHANGE='echo data >file; ln file link; ln -s /etc/passwd symlink; mkfifo fifo; truncate -s 1G holes
	echo >owned; chown 7:8 owned; chmod 4711 owned; mkdir -m 0 closed; touch -d 2001-02-03 file
	rm /etc/group; rm -r /home; mkdir /home; mv /mnt /moved; chown 9 /etc/passwd'
SURVEY='stat -c "%n %F %u:%g %a %h %s" file link symlink fifo holes owned; stat -c "%n %a" closed
	stat -c %y file; du -k holes; ls /etc /home /moved; no ls /mnt 2>/dev/null; stat -c %u /etc/passwd; cat /etc/passwd'

# gVisor keeps named pipes in its own memory.
! have gvisor || SURVEY=${SURVEY/ fifo/}

changed_workspace() {
	touch rootfs/home/old rootfs/mnt/inner
	small_workspace "$@"
	inside 0 "$CHANGE; $SURVEY"
	expect_in "$output" 'owned regular file 7:8 4711' 'link regular file 0:0 644 2' inner
	expect_not_in "$output" old
	BEFORE=$output
}

expect_same_files() {
	inside 0 "$SURVEY"
	expect "$output" "$BEFORE"
}

# bats test_tags=kernel
@test "workspace: an idle one is put away, and the next use brings its files back" {
	changed_workspace --idle 1s
	inside 0 'sleep 1005 &'
	attendant init
	wait_until gone "$PID"
	wait_until state_is stopped
	expect_nothing_left
	expect "$(stat -c %u:%g "$RACKS/all/$W/files/work/owned")" 7:8
	expect_same_files
	inside 1 'pidof sleep'
}

@test "workspace: a running execution or an open connection keeps it awake" {
	[ -x /usr/bin/python3 ] || skip "needs /usr/bin/python3"
	local port line serve='python3 -c "
import os, socket
server = socket.create_server((\"127.0.0.1\", 8000))
if not os.fork():
    client = server.accept()[0]
    client.send(client.recv(100))
    client.recv(1)"'
	new_workspace --idle 1s --publish 0:8000
	expect_match "$stderr" 'port 8000 is published on 127.0.0.1:([0-9]+)'
	port=${BASH_REMATCH[1]}
	start_inside "$serve; echo ready; sleep 2"
	wait "$SPAWNED"
	exec 7<>"/dev/tcp/127.0.0.1/$port"
	sleep 2.5
	echo hello >&7
	read -r -t "$PATIENCE" line <&7
	expect "$line" hello
	exec 7>&-
	wait_until state_is stopped

	# It wakes with the same port.
	start_inside "$serve; echo ready; sleep 100"
	exec 7<>"/dev/tcp/127.0.0.1/$port"
	echo again >&7
	read -r -t "$PATIENCE" line <&7
	expect "$line" again
}

# bats test_tags=kernel
@test "workspace: the cap on its files holds across being put away, and a full one still wakes" {
	small_workspace --scratch 2m
	inside 0 'no head -c 3000000 /dev/zero >big; i=0; while true >"f$i"; do i=$((i + 1)); done'
	rt workspace stop "$W"
	inside 0 'no head -c 100000 /dev/zero >more; rm -f big more f*; head -c 1000000 /dev/zero >again'
}

# bats test_tags=kernel
@test "workspace: forks of a snapshot have its files, and do not see each other" {
	changed_workspace --env FROM=first
	local first=$W one
	rt workspace snapshot "$W" ready
	inside 0 'echo later >later'
	new_workspace --from ready
	expect_same_files
	inside 0 'no ls later; echo "$FROM" >mine; rm file; mv closed renamed'
	one=$W
	new_workspace --from ready
	expect_same_files
	inside 1 'ls mine'

	# A snapshot of a fork needs neither the first snapshot's name nor any workspace.
	rt workspace stop "$one"
	rt workspace snapshot "$one" second
	rt_fails 1 'that name is in use' workspace snapshot "$first" second
	rt snapshot remove ready
	expect_same_files
	rt workspace delete "$first" "$one" "$W"
	new_workspace --from second
	inside 0 'cat mine link; no ls file; ls -d renamed /moved/inner'
	expect_lines first data /moved/inner renamed
	rt snapshot list --format json
	expect_json "$output" 'map(.name) == ["second"]'
}

@test "workspace: snapshots and what was put away survive a reboot, and a power cut is told" {
	changed_workspace
	rt workspace snapshot "$W" ready
	attendant steward
	kill -TERM "$PID"
	wait_until gone "$PID"
	rm -r "$SHARED"/{workspaces,stewards.v1,roots,leases.v1}
	expect_same_files
	expect "$stderr" ''

	# All that a power cut would take.
	inside 0 'touch unsaved'
	attendant steward
	kill -KILL "$PID"
	wait_until gone "$PID"
	"$REDOUBT" --root "$SHARED/workspaces" delete --force "$W"
	umount "$SHARED/stewards.v1/$W/files"
	expect_same_files
	expect_in "$stderr" 'has lost the files written since it last woke'
	new_workspace --from ready
	expect_same_files
}

# bats test_tags=kernel
@test "workspace: at shutdown, systemd has it put away before the store is unmounted" {
	require systemd
	changed_workspace
	attendant steward
	local unit=redoubt-workspace-$W-$PID.scope
	wait_until systemctl --quiet is-active "$unit"
	capture systemctl show -p Conflicts,After "$unit"
	expect_in "$output" shutdown.target "$(systemd-escape --path --suffix mount "$(stat -c %m state)")"
	systemctl stop "$unit"
	state_is stopped
	expect_same_files
	expect "$stderr" ''
}

@test "workspace: killing any or all of its processes loses no file" {
	local names name pids round=0
	small_workspace
	for names in steward keeper init 'steward init' 'steward keeper init'; do
		inside 0 "echo $((++round)) >>rounds"
		pids=()
		! have gvisor || names=${names//keeper/init} # it has no keeper
		for name in $names; do attendant "$name" && pids+=("$PID"); done
		kill -KILL "${pids[@]}"
		for PID in "${pids[@]}"; do wait_until gone "$PID"; done
		inside 0 'wc -l <rounds'
		expect "$output $stderr" "$round "
		attendant steward
		if gone "$PID"; then fail "it has no new steward"; fi
	done
}

@test "workspace: on a full disk it stays as it is, and no half snapshot is left" {
	host_mount -t tmpfs -o size=1m tmpfs state
	defer no_workspace_left
	small_workspace
	inside 0 'head -c 2000000 /dev/zero >big; sleep 1006 &'
	rt_fails 1 'no space left' workspace stop "$W"
	rt_fails 1 'fill the disk' workspace snapshot "$W" big
	expect "$(find "$RACKS"/{pending,snapshots,layers} "$RACKS/all/$W"/files* -mindepth 1 2>/dev/null)" ''
	inside 0 'pidof sleep; rm big'
	rt workspace stop "$W"
}

@test "workspace: snapshots are bounded in all, also by those that only a workspace keeps" {
	mkdir -p /etc/redoubt
	echo '{"snapshot_store": "3m"}' >/etc/redoubt/config.json
	defer rm /etc/redoubt/config.json
	small_workspace
	local first=$W
	inside 0 'head -c 2000000 /dev/zero >big'
	rt workspace snapshot "$W" one
	rt_fails 1 'snapshots may take 3 MiB in all' workspace snapshot "$W" two
	new_workspace --from one
	rt snapshot remove one
	rt_fails 1 'snapshots may take' workspace snapshot "$first" two
	rt workspace delete "$W"
	rt workspace snapshot "$first" two
}

@test "workspace: a record that is damaged or too new is named, and can be deleted" {
	small_workspace
	rt workspace snapshot "$W" ready
	sed -i 's/"version":1/"version":2/' "$RACKS/snapshots/ready.json"
	rt_fails 1 'version 2, from a later release' workspace create --from ready
	truncate -s 10 "$RACKS/all/$W/workspace.json"
	rt_fails 125 "workspace $W: workspace.json" workspace exec "$W" true
	rt workspace list
	expect_in "$stderr" "$W"
}

# bats test_tags=kernel
@test "workspace: cp copies as cp does, for the workspace's user" {
	mkdir -p project/deep out
	echo data >project/deep/file
	ln -s /usr/bin/python3 project/python
	chown -R 1234:1234 project
	small_workspace --rw shared:/shared --copy-in project:first
	rt workspace cp project "$W:/work"
	rt workspace cp project/. "$W:merged"
	rt workspace cp project/deep/file "$W:/opt/new/name"
	rt workspace cp project/deep/file "$W:/shared/"
	inside 0 'cat first/deep/file project/deep/file merged/deep/file /opt/new/name; readlink project/python
		stat -c %u:%g project/deep/file /opt/new; ln -s /etc etc'
	expect_lines data data data data /usr/bin/python3 0:0 0:0
	expect "$(stat -c %u shared/file)" 0
	rt workspace stop "$W"
	rt workspace cp "$W:project" out
	expect_in "$stderr" 'may lead out of the tree'
	rt workspace cp "$W:/opt/new/name" out/renamed
	expect "$(cat out/project/deep/file out/renamed)" $'data\ndata'

	# A link leads to the workspace's own file, never to the host's.
	rt workspace cp "$W:etc/passwd" out/passwd
	cmp out/passwd rootfs/etc/passwd
	rt workspace cp project/deep/file "$W:etc/$ID"
	[ ! -e "/etc/$ID" ]
	rt_fails 1 'in the workspace' workspace cp "$W:/proc/1/root/etc/passwd" out/x
	rt_fails 1 'neither a file nor a directory' workspace cp "$W:/dev/zero" out/x
	rt_fails 1 '/work/none in the workspace: no such file' workspace cp "$W:none" out/x
}

@test "workspace: a link that it has put into a bind is followed neither by cp nor when it wakes" {
	mkdir -p project/sub project/out secret
	echo key >secret/key
	ln -s project alias
	small_workspace --rw alias:/project --ro project/sub:/sub
	inside 0 'echo mine >file; cd /project; rmdir sub out; ln -s ../secret sub; ln -s ../secret out'
	rt_fails 1 'a symbolic link that the workspace can change' workspace cp "$W:file" project/out
	rt_fails 1 'a symbolic link that the workspace can change' workspace cp "$W:file" alias/out/new
	rt_fails 1 'a symbolic link that the workspace can change' workspace cp project/out/key "$W:"
	expect "$(ls secret)" key
	rt workspace stop "$W"
	rt_fails 125 'project/sub has a symbolic link in it' workspace exec "$W" cat /sub/key
	rm project/sub
	mkdir project/sub
	rt workspace cp "$W:file" alias/sub
	inside 0 'cat /sub/file'
	expect "$output" mine
}

@test "workspace: cp copies neither /proc nor a tree into itself without end" {
	mkdir project
	touch project/file
	small_workspace --rw project:/project
	inside 0 'ln -s /proc/sys/kernel/random report'
	rt_fails 1 "is its kernel's own" workspace cp "$W:report" report
	rt workspace cp "$W:/project" project/backup
	expect_in "$stderr" 'is the copy itself'
	expect "$(ls project/backup)" file
}

# bats test_tags=kernel
@test "workspace: it wakes whatever it has put in the way of its mounts and its working directory" {
	mkdir data
	touch data/bound
	small_workspace --ro data:/a/data --ro data:/b/data --ro data/bound:/c/file
	inside 0 'cd /; for name in a b c work; do mv $name old-$name; done
		echo kept >a; ln -s b b; mkdir -p c/file; touch work'
	rt workspace stop "$W"
	inside 0 'cat a.moved-*; ls a/data/bound b/data/bound c/file; rm work; mkdir work' --workdir /
	expect_lines kept a/data/bound b/data/bound c/file
	expect_in "$stderr" 'was in the way of the mount on /a/data'
	rt workspace cp data/bound "$W:"
	inside 0 'ls /work/bound'
}

# bats test_tags=kernel
@test "workspace: a file that the disk could not hold does not keep it from being put away" {
	require host-kernel
	[ -x /usr/bin/python3 ] || skip "needs /usr/bin/python3"
	new_workspace
	inside 0 'echo kept >file; truncate -s 1T large; no truncate -s 100T large
		python3 -c "import os; os.setxattr(\"file\", \"user.large\", bytes(60000))" || true'
	rt workspace stop "$W"
	inside 0 'cat file; stat -c %s large'
	expect_lines kept $((1 << 40))
}

@test "workspace: cp does not multiply a file that has many names" {
	mkdir out
	touch out/{1..9}
	head -c 3000000 /dev/zero >rootfs/large
	small_workspace --scratch 2m
	inside 0 'head -c 1000000 /dev/zero >0; for i in $(seq 9); do ln 0 $i; done'
	rt_fails 1 '3: it cannot be a hard link there' workspace cp "$W:." out
	expect "$(cat out/* | wc -c)" 3000000
	rt workspace cp "$W:/large" "$WORK"
	cmp large rootfs/large
}

# bats test_tags=kernel
@test "workspace: a cp or a stop that is killed leaves no half copy" {
	mkdir data
	mkfifo source
	small_workspace --rw data:/data
	spawn cp.out "${RT[@]}" workspace cp source "$W:/data/file"
	exec 7>source
	head -c 2000000 /dev/zero >&7
	kill -KILL "$SPAWNED"
	wait_until gone "$SPAWNED"
	exec 7>&-
	expect "$(ls -A data)" ''

	mkdir -p "$RACKS/all/$W/files.new/work"
	inside 0 true
	[ ! -e "$RACKS/all/$W/files.new" ]
}

@test "workspace: a link that takes the place of a bind's source while it wakes is not followed" {
	local holder home status=0
	mkdir data secret
	touch secret/key
	small_workspace --ro data:/data
	rt workspace stop "$W"

	# After its first look at the source, it waits to write the program of its pid 1 anew.
	home=$(dirname "$SHARED"/roots/*/init)
	rm "$home.whole" "$home/init"
	spawn holder.out flock --no-fork "$home" sleep 1000
	holder=$SPAWNED
	wait_until grep -q "FLOCK .* $holder " /proc/locks
	spawn exec.out "${RT[@]}" workspace exec "$W" ls /data
	wait_until grep -q -- "-> FLOCK .* $SPAWNED " /proc/locks
	rmdir data
	ln -s secret data
	kill "$holder"
	wait "$SPAWNED" || status=$?
	expect_in "$status $(<exec.out)" '125 ' 'symbolic link'
}

# bats test_tags=kernel
@test "workspace: it starts from a snapshot whatever that has in the way of its mounts" {
	mkdir data
	touch data/bound
	small_workspace
	inside 0 'cd /; mkdir -p a c/file real anew; chown 7:8 a; chmod 1750 a; touch a/data a/other anew/data
		ln -s real link'
	rt workspace snapshot "$W" first
	new_workspace --from first
	inside 0 'cd /; rm -r anew work; mkdir anew; echo kept >work'
	rt workspace snapshot "$W" second
	new_workspace --from second --ro data:/a/data/deep --ro data/bound:/c/file --ro data:/link/data \
		--ro data:/anew/data
	expect_in "$stderr" 'in the way of the mount on /a/data/deep' 'on /c/file'
	expect_not_in "$stderr" /link /anew
	rt workspace stop "$W"
	inside 0 'cat work; stat -c "%u:%g %a" a; ls a/other a/data/deep/bound c/file real/data/bound' --workdir /
	expect_lines kept '7:8 1750' a/data/deep/bound a/other c/file real/data/bound

	inside 0 'ln -s loop loop' --workdir /
	rt workspace snapshot "$W" third
	new_workspace --from third --ro data:/loop/data --workdir /new
	inside 0 'pwd; ls /loop/data'
	expect_lines /new bound
}

@test "workspace: a wake that fails for a missing source moves none of its files" {
	mkdir data
	small_workspace --ro data:/a/data
	inside 0 'mv /a /real; ln -s real /a'
	rt workspace stop "$W"
	rmdir data
	rt_fails 125 'no such file' workspace exec "$W" true
	mkdir data
	inside 0 'readlink /a'
	expect "$output" real
}

@test "workspace: a snapshot waits for a copy into it, and holds up nothing else" {
	local copier
	small_workspace
	mkfifo source
	spawn cp.out "${RT[@]}" workspace cp source "$W:file"
	copier=$SPAWNED
	exec 7>source
	echo first >&7
	spawn snapshot.out "${RT[@]}" workspace snapshot "$W" ready 7>&-
	wait_until grep -q -- "-> FLOCK .* $SPAWNED " /proc/locks
	inside 0 true 7>&-
	echo second >&7
	exec 7>&-
	wait "$copier"
	wait "$SPAWNED"
	new_workspace --from ready
	inside 0 'ls -A; cat file'
	expect_lines file first second
}

# Runs `workspace` calls, each given as one word, and holds them all where they lock the layers.
# Sets $SUCCEEDED to a count.
at_one_moment() {
	local call holder pids=()
	mkdir -p "$RACKS/layers"
	spawn holder.out flock --shared --no-fork "$RACKS/layers" sleep 1000
	holder=$SPAWNED
	wait_until grep -q "FLOCK .* $holder " /proc/locks
	for call; do
		# shellcheck disable=SC2086
		spawn "$call.out" "${RT[@]}" workspace $call
		wait_until grep -q -- "-> FLOCK .* $SPAWNED " /proc/locks
		pids+=("$SPAWNED")
	done
	kill "$holder"
	SUCCEEDED=0
	for PID in "${pids[@]}"; do if wait "$PID"; then SUCCEEDED=$((SUCCEEDED + 1)); fi; done
}

@test "workspace: calls at one moment neither pass the bound on snapshots nor leave a layer" {
	local name calls=()
	mkdir -p /etc/redoubt
	echo '{"snapshot_store": "3m"}' >/etc/redoubt/config.json
	defer rm /etc/redoubt/config.json
	for name in one two; do
		small_workspace
		inside 0 'head -c 2000000 /dev/zero >big'
		calls+=("snapshot $W $name")
	done
	at_one_moment "${calls[@]}"
	expect "$SUCCEEDED" 1

	rt snapshot list --quiet
	name=$output calls=()
	for _ in one two; do
		new_workspace --from "$name"
		calls+=("delete $W")
	done
	rt snapshot remove "$name"
	at_one_moment "${calls[@]}"
	expect "$SUCCEEDED $(ls "$RACKS/layers")" '2 '
}

@test "workspace: under a policy for nobody, cp has only that user's rights, and the root stays read-only" {
	install -m 600 /dev/null rootfs/etc/secret
	small_workspace --policy untrusted
	inside 0 'id -u; echo kept >file; no touch /etc/new'
	expect "$output" 65534
	rt_fails 1 'permission denied' workspace cp "$W:/etc/secret" copy
	rt workspace stop "$W"
	inside 0 'cat file'
	expect "$output" kept
}

# bats test_tags=kernel
@test "workspace: a bind is its user's whatever its mode, so git accepts a repository" {
	[ -x /usr/bin/git ] || skip "needs /usr/bin/git"
	local mode
	git init -q repository
	chown -R 1234:1234 repository
	for mode in 700 755 777; do
		chmod "$mode" repository
		new_workspace --rw repository:/rw --ro repository:/ro
		inside 0 "stat -c %u /rw /ro; git -C /ro status -s; touch /rw/$mode; git -C /rw add $mode"
		expect "${lines[*]:0:2} $(stat -c %u "repository/$mode")" '0 0 1234'
	done
	rt sandbox --timeout 1m --ro repository:/ro git -C /ro ls-files
	expect_lines 700 755 777
}

# bats test_tags=kernel
@test "workspace: an ordinary user has one too, and keeps its files when our processes are killed" {
	require host-kernel
	local name
	delegate_cgroup
	become_nobody in_delegated_cgroup env "XDG_RUNTIME_DIR=$WORK/xdg"
	install -d -o 65534 -g 65534 -m 700 xdg
	SHARED=$WORK/xdg/redoubt.d
	defer no_workspace_left
	new_workspace --publish 0:8000
	inside 0 'id -u; echo data >file; mkdir -m 0 closed; echo inner >closed/file; sleep 1007 &'
	expect "$output" 0
	inside 124 'sleep 100' --timeout 200ms
	for name in holder steward; do
		inside 0 true
		attendant "$name"
		kill -KILL "$PID"
		wait_until gone "$PID"
	done

	# As after newgrp: the files cannot be reached, which does not mean that there are none.
	capture setpriv --reuid 65534 --regid 100 --clear-groups env "XDG_RUNTIME_DIR=$WORK/xdg" \
		"${RT[@]: -3}" workspace stop "$W"
	expect_in "$stderr" 'call as the user and the group that woke it'
	rt workspace snapshot "$W" ready
	rt workspace stop "$W"
	rt workspace cp "$W:file" copy
	inside 0 'cat file closed/file'
	expect_lines data inner
	rt_fails 125 'no user but its own' workspace exec --user user "$W" true
	capture "${RT[@]}" workspace create --from ready
	if [ "$status" != 0 ]; then
		expect_in "$stderr" 'needs Linux 6.6'
		expect_match "$(uname -r)" '^(5\.|6\.[0-5]\.)'
		return
	fi
	W=$output
	inside 0 'cat closed/file; rm -r closed'
	new_workspace --from ready --ro rootfs/etc:/work/closed/file
	inside 0 'ls closed/file/passwd; stat -c %a closed'
	expect_lines closed/file/passwd 0
}

# bats test_tags=kernel
@test "workspace: an ordinary user without a cgroup gets one from systemd, and a logout loses no file" {
	require systemd host-kernel
	systemctl start user@65534.service
	defer systemctl stop user@65534.service
	become_nobody env XDG_RUNTIME_DIR=/run/user/65534
	SHARED=/run/user/65534/redoubt.d
	defer no_workspace_left
	rt sandbox --timeout 1m --pids 33 cat /sys/fs/cgroup/pids.max
	expect "$output" 33
	new_workspace --pids 44
	inside 0 'echo kept >file; cat /sys/fs/cgroup/pids.max'
	expect "$output" 44
	systemctl restart user@65534.service
	inside 0 'cat file'
	expect "$output $stderr" 'kept '
}
