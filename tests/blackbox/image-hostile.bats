# Images made to do harm, tools that they have taken over, and pulls that are killed.

load helpers
load lib/image

# fake_umoci SCRIPT: what a tool could try if an image had taken it over.
fake_umoci() {
	mkdir -p fakes
	printf '#!/bin/bash\nmkdir /output/rootfs\ncd /output/rootfs\n%s\n' "$1" >fakes/umoci
	chmod 755 fakes/umoci
	PATH=$WORK/fakes:$PATH
}

@test "an archive's links and dots lead nowhere outside its place" {
	use_store
	echo untouched >shared/victim
	python3 - "$WORK/shared" <<-'END'
		import sys, tarfile
		outside = sys.argv[1]
		def layer(name, *entries):
		    with tarfile.open(name, "w") as tar:
		        for path, kind, target in entries:
		            entry = tarfile.TarInfo(path)
		            entry.type, entry.linkname = kind, target
		            tar.addfile(entry)
		layer("links.tar", ("up", tarfile.SYMTYPE, outside), ("up/victim", tarfile.REGTYPE, ""),
		      ("../" * 20 + outside + "/new", tarfile.REGTYPE, ""),
		      ("etc/passwd", tarfile.SYMTYPE, "/etc/../../../etc/passwd-"))
		layer("whiteout.tar", ("up/.wh.victim", tarfile.REGTYPE, ""))
		layer("hard.tar", ("stolen", tarfile.LNKTYPE, outside + "/victim"))
		layer("fifo.tar", ("etc/passwd", tarfile.FIFOTYPE, ""))
		layer("deep.tar", ("d/" * 300 + "file", tarfile.REGTYPE, ""))
	END
	"$TOOLS/image-layout" links.tar whiteout.tar links null
	pull links
	expect_json "$(<"$ROOT/../../image.json")" '.home == "/"'
	for name in hard fifo deep; do "$TOOLS/image-layout" "$name.tar" "$name" null; done
	rt_fails 1 'umoci: ' image pull hard
	rt_fails 1 '/etc/passwd is not a regular file' image pull fifo
	rt_fails 1 'nested more than 256 deep' image pull deep
	expect "$(ls shared)" victim
	expect "$(stat -c %h shared/victim) $(<shared/victim)" '1 untouched'
	expect_stored 1
}

# bats test_tags=kernel
@test "a tool has no host id, network, secret or writable place but its own" {
	use_store
	small_image one
	export SECRET=hunter2
	# shellcheck disable=SC2016
	fake_umoci '{
		read -r _ first _ </proc/self/uid_map && echo "host uid above 65535: $((first > 65535))"
		grep -E "^(CapBnd|NoNewPrivs|Seccomp):" /proc/self/status
		echo "pid $$, secret ${SECRET:-unset}"
		echo /* /dev/* | tr " " "\n" | grep -vxE "/(usr|bin|lib|lib64|etc|var|dev|proc)" | xargs
		readlink /proc/self/ns/net >network
		for path in /x /usr/x /etc/x /input/x; do touch "$path" 2>&1 | grep -c Read-only; done | xargs
		cat /etc/shadow 2>&1
		unshare --user true 2>&1
	} >report 9>&-; true'
	pull one 9<.
	capture cat "$ROOT/report"
	expect_lines 'host uid above 65535: 1' $'CapBnd:\t000000008000001b' $'NoNewPrivs:\t1' \
		$'Seccomp:\t2' 'pid 1, secret unset' '/input /output /tool /dev/null /dev/urandom' '1 1 1 1' \
		'cat: /etc/shadow: Permission denied' 'unshare: unshare failed: Operation not permitted'
	[ "$(<"$ROOT/network")" != "$(readlink /proc/self/ns/net)" ]

	small_image two
	fake_umoci 'cd ..; rmdir rootfs; ln -s / rootfs'
	rt_fails 1 'open its root directory' image pull two
}

@test "an image that unpacks to too much is stopped at the store's limit" {
	use_store
	mkdir -p /etc/redoubt bomb.files
	echo '{"image_store": "4MiB"}' >/etc/redoubt/config.json
	defer rm /etc/redoubt/config.json
	truncate --size 64M bomb.files/zeroes
	small_image bomb
	skopeo copy --quiet oci:bomb oci:packed:latest
	rt_fails 1 "larger than the store's limit of 4 MiB" image pull packed

	# shellcheck disable=SC2016
	fake_umoci 'for ((i = 0; i < 5000; i++)); do : >$i; done; sleep 100'
	rt_fails 1 "larger than the store's limit" image pull packed
	expect_stored 0
}

@test "a pull stops before the disk is out of bytes or inodes" {
	local filler
	use_store -t tmpfs -o size=20m,nr_inodes=2000 tmpfs
	small_image one
	capture "${RT[@]}" image pull one
	[[ $stderr != *idmapped* ]] || skip "this kernel cannot idmap a tmpfs"
	small_image two
	# shellcheck disable=SC2016
	for filler in 'yes | head -c 19500K >big' 'for ((i = 0; i < 1900; i++)); do : >$i; done'; do
		fake_umoci "$filler; sleep 100"
		rt_fails 1 'nearly full' image pull two
	done
	expect_stored 1
}

@test "a pull that is killed takes its tool along, and the next call clears what it left" {
	local tool
	use_store
	small_image one
	fake_umoci 'touch half; exec sleep 100'
	spawn out "${RT[@]}" image pull one
	wait_until compgen -G "$STORE/drafts/*/tree/files/rootfs/half"
	tool=$(pgrep --parent "$SPAWNED")
	rt image list --quiet
	expect "$output" ''
	compgen -G "$STORE/drafts/*/tree/files/rootfs/half"

	kill_child "$SPAWNED"
	wait_until gone "$tool"
	rt image list --quiet
	expect_stored 0
	rm fakes/umoci
	pull one
	expect "$(ls "$ROOT")" name
}
