#!/usr/bin/env bats
# An engine's layer: what the engine sees of it, and what lasts there. The test plays the engine.

load helpers
load lib/engine

AS_DOCKER='caps("CHOWN DAC_OVERRIDE FOWNER FSETID SETUID SETGID SETFCAP") | .root.readonly = false'

# Takes the path of Linux 6.1 on any kernel.
as_on_old_kernel() {
	export REDOUBT_WITHOUT=overlay-idmap,tmpfs-idmap
}

# bats test_tags=kernel
@test "the engine sees what the container sees, both ways and with its owners" {
	as_on_old_kernel
	while next_policy hardened ephemeral persistent; do
		echo old >rootfs/tmp/read
		config "$AS_DOCKER"' | .process.cwd = "/tmp"'
		main 'cat /tmp/read; ls /tmp/new || true; echo mine >/tmp/out; chown 5:200000 /tmp/out; exec probe idle'
		engine_overlay 2
		[ ! -e "$MERGED/tmp/out" ]
		launch
		expect_file "$MERGED/tmp/out" mine
		expect "$(stat -c %u:%g "$MERGED"/{tmp/out,owned,bin/busybox} | xargs)" "5:200000 12:34 0:0"
		echo fresh >"$MERGED/tmp/read"
		install -D -o 7 -g 8 -m 640 "$MERGED/tmp/out" "$MERGED/tmp/new/file"
		ln "$MERGED/tmp/new/file" "$MERGED/tmp/hard"
		ln -s new/file "$MERGED/tmp/soft"
		mv "$MERGED/tmp/new" "$MERGED/etc/moved"
		rm "$MERGED/tmp/out"
		exec_script 'cat read hard; readlink soft; stat -c "%u:%g %a %h" /etc/moved/file; ls
			rm read; mkdir read; echo inner >read/inner'
		expect_lines fresh mine new/file "7:8 640 2" hard read soft
		expect_file "$MERGED/tmp/read/inner" inner
		rt delete --force "$ID"
		expect_layer_returned
		if [ "$POLICY" = ephemeral ]; then
			expect_file "$MERGED/tmp/read" old
		else
			expect "$(stat -c %u:%g "$MERGED/etc/moved/file")" 7:8
			expect_file "$MERGED/tmp/read/inner" inner
		fi
	done
}

@test "the view's server has the container's ids and only its files, and its death is an error" {
	local server
	use_policy hardened
	ln -s /etc/hostname rootfs/tmp/link
	engine_overlay 1
	launch
	server=$(pgrep -f -- "$WORK/state" | while read -r pid; do
		[ "$(<"/proc/$pid/comm")" != redoubt-view ] || echo "$pid"
	done)
	expect_in "$(<"/proc/$server/status")" "$(grep ^Uid "/proc/$PID/status")" $'NoNewPrivs:\t1' \
		$'CapEff:\t000000008000001b' $'CapPrm:\t000000008000001b'
	expect_file "/proc/$server/root/owned" upper
	expect "$(find "/proc/$server/fd" -type l | wc -l)" 1
	capture setpriv --reuid 1234 --inh-caps +dac_override --ambient-caps +dac_override cat "$MERGED/owned"
	expect_in "$stderr" "Permission denied"
	exec_script 'echo written >/tmp/file'
	kill -KILL "$server"
	wait_until gone "$server"
	capture cat "$MERGED/owned"
	expect_in "$stderr" "not connected"
	rt delete --force "$ID"
	expect_layer_returned
	expect_file "$UPPER/tmp/file" written
}

@test "a large tree and a large file pass through the view whole" {
	use_policy hardened
	mkdir -p tree/many
	(cd tree/many && seq -f 'a-rather-long-name-for-a-file-%g' 600 | xargs touch)
	head -c 3000000 /dev/urandom >tree/large
	chown -R 1000:70000 tree
	engine_overlay 1
	launch
	cp -a tree "$MERGED/tmp"
	diff -r tree "$MERGED/tmp/tree"
	expect "$(tar -C "$MERGED/tmp" --sort name -c tree | sha256sum)" "$(tar --sort name -c tree | sha256sum)"
	exec_script 'sha256sum </tmp/tree/large; cd /run; seq 100 | xargs touch'
	expect_lines "$(sha256sum <tree/large)"
	expect "$(stat -c %i "$MERGED"/{run,tmp/tree/many}/* | sort | uniq -d)" ""
}

# bats test_tags=kernel
@test "scratch space lasts through a restart, with all that a file has" {
	local show='cd /var/log; find . /run /tmp -exec stat -c "%n %F %u:%g %a %h %Y" {} + | grep -v directory | sort
		stat -c "%n %u:%g %a" made renamed /run/dir; cat renamed/* /run/pid; du -k sparse | cut -f1'
	as_on_old_kernel
	use_policy hardened
	mkdir -p rootfs/var/log/{app,gone} rootfs/run
	echo image | tee rootfs/var/log/{app/log,app/owned,gone/file,deleted} >rootfs/run/stale
	config "$AS_DOCKER"
	main "if [ ! -e /run/pid ]; then cd /var/log; echo more >>app/log; chown 3:4 app/owned; mv app renamed
		rm -r gone deleted /run/stale; mkdir -m 750 made /run/dir; chown 200000:6 made; echo a >made/a; ln made/a b
		ln -s made/a link; mkfifo fifo; truncate -s 1G sparse; echo 1 >/run/pid; touch -d @86400 /tmp/old; fi; $show"
	engine_overlay 1
	rt run "$ID"
	local first=$output
	expect_in "$first" "made 200000:6 750" "./b regular file 0:0 644 2" "/tmp/old regular empty file 0:0 644 1 86400"
	expect_layer_returned
	[ ! -e "$UPPER/var/cache" ] # which the image lacks, and nothing used
	remount_layer
	rt run "$ID"
	expect "$output" "$first"
	run_script 'cd /var/log; echo b >>b; cat made/a; mv made again; ls'
	expect_lines a b again b fifo link renamed sparse
	look_at_commit
	expect "$(cat commit/var/log/renamed/{log,owned} | xargs)" "image more image"
	expect "$(stat -c %u:%g commit/var/log/{again,renamed/owned} | xargs)" "200000:6 3:4"
}

# bats test_tags=kernel
@test "pause makes the layer true for a commit, and the container goes on unharmed" {
	as_on_old_kernel
	use_policy hardened
	mkdir -p rootfs/var/log/{app,other}
	echo image >rootfs/var/log/app/log
	config "$AS_DOCKER"' | .process.cwd = "/var/log/other"'
	main 'mv ../app ../moved; echo new >new; echo 1111 >/tmp/same; touch -d @1 /tmp/same; exec probe idle'
	engine_overlay 1
	launch
	rt pause "$ID"
	expect_file "$UPPER/var/log/moved/log" image
	expect_file "$UPPER/var/log/other/new" new
	expect_file "$MERGED/var/log/other/new" new
	rt resume "$ID"
	exec_script 'rm new; echo 2222 >/tmp/same; touch -d @1 /tmp/same'
	mount --options-mode ignore -o remount /run/redoubt.d/layers.v1/*/files # forgets what it looked up
	exec_script 'cat ../moved/log; ls'
	expect_lines image
	rt delete --force "$ID"
	expect_file "$UPPER/tmp/same" 2222
	[[ ! -e $MERGED/var/log/other/new && ! -e $MERGED/var/log/app ]]
}

# bats test_tags=kernel
@test "the cap holds across restarts, a full container starts, and deleting makes room" {
	local round
	own_policy '{"scratch": {"size": "8MiB"}}'
	main 'echo 1 >/run/pid; dd if=/dev/zero of=$(mktemp /var/log/XXXXXX) bs=4k 2>&1 | grep -c "No space"; echo 2 >/run/pid'
	engine_overlay 1
	for round in 1 2 3; do
		rt run "$ID"
		expect_lines 1
		round=$(du -sk --apparent-size "$UPPER/var/log")
		((${round%%[!0-9]*} > 7000 && ${round%%[!0-9]*} < 8192))
		remount_layer
	done
	run_script 'echo small >/tmp/file; rm /var/log/*; dd if=/dev/zero of=/tmp/large bs=1M count=7 2>/dev/null'
	expect "$(ls "$UPPER/var/log")" ""
}

@test "many small files count across restarts too" {
	own_policy '{"scratch": {"size": "1MiB"}}'
	main 'cd $(mktemp -d || echo /tmp); i=0; while ln -s x $i 2>/dev/null; do i=$((i + 1)); done'
	engine_overlay 1
	rt run "$ID"
	local first
	first=$(find "$UPPER/tmp" | wc -l)
	rt run "$ID"
	rt run "$ID"
	(($(find "$UPPER/tmp" | wc -l) < first + 12))
	run_script 'rm -r /tmp/*; cd $(mktemp -d); seq 150 | xargs touch'
}

# bats test_tags=kernel
@test "scratch space that the layer cannot take is kept for the next start" {
	use_policy hardened
	host_mount --mkdir -t tmpfs -o size=3m tmpfs "$WORK/disk"
	mkdir disk/{upper,work} merged
	MERGED=$WORK/merged UPPER=$WORK/disk/upper
	main '[ -e /tmp/data ] || yes | head -c 2000000 >/tmp/data; wc -c </tmp/data; [ -e /tmp/end ] || exec probe idle'
	mv rootfs image
	host_mount -t overlay -o "lowerdir=$WORK/image,upperdir=$UPPER,workdir=$WORK/disk/work" overlay "$MERGED"
	ln -s merged rootfs
	launch
	exec_script 'touch /tmp/end'
	head -c 2000000 /dev/zero >disk/ballast
	rt_fails 1 "no space left" pause "$ID"
	expect_state running
	rt delete --force "$ID"
	expect_in "$stderr" "stays in memory"
	rt_fails 1 "no space left" run "$ID"
	rm disk/ballast
	echo later | tee "$MERGED/tmp/end" >"$MERGED/copied"
	rt run "$ID"
	expect_lines 2000000
	expect "$(cat "$MERGED"/{tmp/end,copied} | xargs)" "later later"
	expect_layer_returned
}

@test "unsaved scratch space is dropped once its layer is gone" {
	use_policy hardened
	main 'echo x >/tmp/file; exec probe idle'
	engine_overlay 1
	launch
	umount --lazy "$MERGED"
	umount --lazy "$MERGED"
	rt delete --force "$ID"
	expect_in "$stderr" "stays in memory"
	expect_in "$(</proc/self/mounts)" layers.v1
	mv store removed
	mkdir another
	cd another
	rm ../rootfs
	mv ../removed/image rootfs
	cp ../config.json .
	WORK=$WORK/another engine_overlay 1
	echo true >rootfs/main.sh
	rt run "$ID"
	expect_layer_returned
}

# bats test_tags=kernel
@test "persistent writes the engine's layer in the engine's format, with unshifted ids" {
	as_on_old_kernel
	use_policy persistent
	mkdir -p rootfs/opt/dir
	echo data | tee rootfs/opt/file >rootfs/opt/dir/file
	config "$AS_DOCKER"
	main 'chown 5:6 /opt/file; mv /opt/dir /opt/moved; rm /layer/2; echo x >/new; chown 200000 /new
		stat -c %d / /new /bin/busybox | uniq | wc -l'
	engine_overlay 2 redirect_dir=off,metacopy=off
	[[ -e $MERGED/layer/2 && -d $MERGED/opt/dir && ! -e $MERGED/new ]]
	rt run "$ID"
	expect_lines 1
	expect_layer_returned
	expect "$(cat "$UPPER"/opt/{file,moved/file} | xargs)" "data data"
	expect "$(stat -c %u:%g "$MERGED"/{opt/file,new} | xargs)" "5:6 200000:0"
	[[ ! -e $MERGED/layer/2 && ! -e $MERGED/opt/dir ]]
}

# bats test_tags=kernel
@test "only one container at a time has a layer" {
	as_on_old_kernel
	use_policy hardened
	main 'echo $$ >>/tmp/file; wc -l </tmp/file; exec probe idle'
	engine_overlay 1
	launch "$ID-first"
	launch "$ID-second"
	expect_file "$LOG" $'1\nready'
	rt explain "$ID-second"
	expect_in "$output" "another container is using it"
	use_policy persistent
	rt_fails 1 "another container is using" run "$ID"
	rt delete --force "$ID-second"
	[ ! -e "$UPPER/tmp/file" ]
	rt delete --force "$ID-first"
	expect_file "$UPPER/tmp/file" 1
	expect_layer_returned
}

# bats test_tags=kernel
@test "what Podman copies in from inside is the container's by the next exec" {
	for REDOUBT_WITHOUT in "" overlay-idmap; do
		export REDOUBT_WITHOUT
		while next_policy hardened persistent; do
			config "$AS_DOCKER"' | share | .annotations["io.container.manager"] = "libpod"'
			engine_overlay 1
			launch
			install -D -o 1000 -g 50 -m 2755 /dev/null "/proc/$PID/root/tmp/dir/file"
			: >"/proc/$PID/root/run/file"
			install -D -o 7 -m 600 /dev/null "/proc/$PID/root/shared/dir/file"
			exec_script 'stat -c "%u:%g %a" /tmp/dir /tmp/dir/file /run/file /shared/dir /shared/dir/file'
			expect_lines "0:0 755" "1000:50 2755" "0:0 644" "0:0 755" "7:0 600"
			install -o 9 /dev/null "/proc/$PID/root/tmp/last"
			install -o 9 /dev/null "/proc/$PID/root/shared/last"
			rt delete --force "$ID"
			expect "$(stat -c %u:%g "$UPPER"/tmp/{dir/file,last} shared/last | xargs)" "1000:50 9:0 9:0"
		done
	done
}

@test "a store without overlays keeps scratch space too, and a plain directory never" {
	use_policy hardened
	mkdir -p vfs/dir rootfs/var/log/app
	echo image >rootfs/var/log/app/log
	main 'cd /var/log; [ -d moved ] || mv app moved; echo run >>moved/log; xargs <moved/log'
	rt run "$ID"
	rt run "$ID"
	expect_lines "image run"
	mv rootfs vfs/dir/id
	ln -s vfs/dir/id rootfs
	rt run "$ID"
	rt run "$ID"
	expect_lines "image run run"
	main 'echo seen >/tmp/file; exec probe idle'
	launch
	expect_file rootfs/tmp/file seen
}

@test "without a remap, and in the config's own user namespace, the engine sees the host's ids" {
	own_policy '{"remap": false}'
	config "$AS_DOCKER"
	main 'touch /tmp/file; chown 5:6 /tmp/file; exec probe idle'
	engine_overlay 1
	launch
	expect "$(stat -c %u:%g "$MERGED/tmp/file")" 5:6
	rt delete --force "$ID"
	expect_layer_returned
	rm "$MERGED/tmp/file"
	chown 100000:200000 "$MERGED"/{,tmp,etc}
	use_policy hardened
	config "$AS_DOCKER | userns"
	launch
	expect "$(stat -c %u:%g "$MERGED/tmp/file")" 100005:200006
	install -o 100007 -g 200008 /dev/null "$MERGED/tmp/in"
	exec_script 'stat -c %u:%g /tmp/in'
	expect_lines 7:8
	rt delete --force "$ID"
	expect "$(stat -c %u:%g "$UPPER/tmp/file")" 100005:200006
}

@test "a step of a build keeps its files, or is refused" {
	main 'echo x >/tmp/file'
	engine_overlay 1
	mkdir buildah123
	jq --arg path "$MERGED" '.root.path = $path' config.json >buildah123/config.json
	use_policy ephemeral
	rt_fails 1 'policy "ephemeral" refuses a step of a build' run --bundle buildah123 "$ID"
	use_policy hardened
	rt run --bundle buildah123 "$ID"
	expect_file "$MERGED/tmp/file" x
}

# bats test_tags=kernel
@test "a Docker that has restarted and mounts the layer again can harm nothing" {
	as_on_old_kernel
	while next_policy hardened persistent; do
		config "$AS_DOCKER"
		STORE=overlay2 engine_overlay 1
		launch
		chmod 700 "$MERGED"
		mount_layer
		capture touch "$MERGED/tmp/file"
		expect_in "$stderr" Read-only
		umount "$MERGED"
		exec_script 'stat -c %a /; mkdir -p /var/log/dir'
		expect_lines 755
		rt delete --force "$ID"
		expect "$stderr" ""
		expect_layer_returned
		[ -d "$UPPER/var/log/dir" ]
	done
}

@test "a change of mode cannot copy the image's files to the engine's disk past the cap" {
	local name
	own_policy '{"scratch": {"size": "8MiB"}}'
	head -c 3M /dev/urandom >rootfs/tmp/0
	for name in {1..9}; do ln rootfs/tmp/0 "rootfs/tmp/$name"; done
	main 'chmod 600 /tmp/* 2>&1 | grep -c "No space"'
	engine_overlay 1
	rt run "$ID"
	expect_lines 8
	expect "$(find "$UPPER/tmp" -type f | wc -l)" 2
}

@test "what the layer can never hold fails a pause, and bars no later start" {
	use_policy hardened
	main 'cd /tmp; ls; echo >kept; echo >/run/kept; mkdir -p $(seq -s / 600 | tr 0-9 d); exec probe idle'
	engine_overlay 1
	launch
	rt_fails 1 "directories deep" pause "$ID"
	rt delete --force "$ID"
	expect_in "$stderr" "cannot hold all"
	expect_layer_returned
	run_script 'ls /tmp/kept /run/kept'
}
