# The store of images: what goes in, and what comes out.

load helpers
load lib/image
load lib/rootless

# Two layers, with each kind of file and attribute that a system needs.
full_image() {
	mkdir -p lower/{etc,bin,closed/inner,opaque} upper/opaque
	printf '%s\n' root:x:0:0::/root:/bin/sh app:x:1000:1001::/home/app:/bin/sh >lower/etc/passwd
	printf '%s\n' app:x:1001: $'sudo:x:27:other,app \r' >lower/etc/group
	touch lower/{bin/sudo,bin/ping,deleted,opaque/old,owned,large,closed/inner/file}
	touch upper/{.wh.deleted,opaque/.wh..wh..opq,opaque/new}
	ln lower/bin/sudo lower/bin/sudoedit
	chmod 4755 lower/bin/sudo
	setcap cap_net_raw=ep lower/bin/ping
	chown 1000:1001 lower/owned
	chown 1000680000:70000 lower/large
	mknod lower/disk b 8 0
	chmod 0 lower/closed/inner lower/closed
	"$TOOLS/image-layout" lower upper full '{"User": "app", "WorkingDir": "srv", "Env": ["A=b c", "UNSET"]}'
}

# bats test_tags=kernel
@test "an image keeps its owners, modes, links and capabilities, out of other users' reach" {
	use_store
	full_image
	chmod -R go= full
	pull full
	expect "$DIGEST" "$(jq -r '.manifests[0].digest' full/index.json)"
	capture env -C "$ROOT" stat -c '%n %u:%g %a %h' bin/sudo owned large closed
	expect_lines 'bin/sudo 0:0 4755 2' 'owned 1000:1001 644 1' 'large 1000680000:70000 644 1' \
		'closed 0:0 0 3'
	expect "$(getcap -n "$ROOT/bin/ping")" "$ROOT/bin/ping cap_net_raw=ep"
	expect "$(ls -A "$ROOT/opaque")" new
	[ ! -e "$ROOT/deleted" ]
	[ ! -b "$ROOT/disk" ]
	expect_json "$(<"$ROOT/../../image.json")" '.env == ["A=b c"]' '.workdir == "/srv"' \
		'[.uid, .gid, .groups, .home] == [1000, 1001, [27], "/home/app"]'

	chmod 755 store "$STORE"
	rt image list
	capture "${NOBODY[@]}" ls "$STORE"
	expect_in "$stderr" 'Permission denied'
	expect_stored 1
}

@test "layouts and archives are read by path or by transport, also from a pipe" {
	local reference
	use_store
	small_image one
	skopeo copy --quiet oci:one docker-archive:saved.tar:example:1
	skopeo copy --quiet --dest-compress-format zstd oci:one oci:zstd:tag
	tar -C one -cf './odd: name.tar' .
	gzip --keep saved.tar
	chmod 600 saved.tar
	for reference in one:latest oci:zstd:tag saved.tar.gz docker-archive:saved.tar:example:1 \
		'odd: name.tar'; do
		rm -rf store/*
		pull "$reference"
		expect_file "$ROOT/name" one
	done
	pull <(cat saved.tar)
	expect_file "$ROOT/name" one
	expect_stored 2
}

@test "a file is read again only when it has changed" {
	local first
	use_store
	small_image one
	pull one
	first=$DIGEST
	capture env PATH=/nowhere "${RT[@]}" image pull "oci:$WORK/./one/" "${first:0:19}"
	expect_lines "$first" "$first"

	echo changed >one.files/name
	"$TOOLS/image-layout" one.files one null
	capture env PATH=/nowhere "${RT[@]}" image pull one
	expect_in "$stderr" 'install the package skopeo'
	pull one
	expect_file "$ROOT/name" changed
}

@test "bad references and bad images are refused with the cause, and leave nothing" {
	use_store
	small_image one
	small_image stranger '{"User": "ghost"}'
	echo words >text
	rt_fails 1 'written docker://HOST/NAME' image pull python:3.12
	rt_fails 1 'goes with --rootfs' image pull rootfs
	rt_fails 1 'no archive of an image' image pull text
	rt_fails 1 'no descriptor found for reference "other"' image pull one:other
	rt_fails 1 'has no user "ghost"' image pull stranger
	rt_fails 1 'no such image is stored' image pull sha256:0123456789ab
	rt_fails 1 'connection refused' image pull "docker://$REGISTRY/one"
	rt_fails 1 'skopeo login' image pull "docker://me:hunter2@$REGISTRY/one"
	expect_not_in "$stderr" hunter2
	rt_fails 1 'it is not stored' image remove one
	sed -i s/one/two/ "$(grep -rl ustar one/blobs)"
	rt_fails 1 'Digest did not match' image pull one
	expect_stored 0
}

@test "remove forgets a reference, and removes an image that nothing uses" {
	local held
	use_store
	small_image one
	cp -r one twin
	pull one
	pull twin
	rt image list --format json
	expect_json "$output" "map(.references | sort) == [[\"$WORK/one\", \"$WORK/twin\"]]" \
		'.[0].in_use == false'
	rm -r twin
	rt image remove twin

	exec {held}<"$ROOT/../.."
	flock --shared "$held"
	rt_fails 1 'in use by a running process' image remove one
	rt image list
	expect_match "${lines[1]}" "^${DIGEST:0:19} +1 MiB +20.*Z +yes +$WORK/one\$"
	exec {held}<&-

	ln -s "$WORK/shared" "$ROOT/../../pins/pin"
	rt_fails 1 "in use by $WORK/shared" image remove "$DIGEST"
	rmdir shared
	rt image remove one
	expect_stored 0
}

# sized_image NAME MEBIBYTES
sized_image() {
	mkdir "$1.files"
	head -c "$2M" /dev/zero >"$1.files/filler"
	small_image "$1"
}

@test "the store evicts the unused image that was used least recently" {
	local name held days=9
	use_store
	mkdir -p /etc/redoubt
	echo '{"image_store": "7MiB"}' >/etc/redoubt/config.json
	defer rm /etc/redoubt/config.json
	for name in kept old new; do
		sized_image "$name" 2
		pull "$name"
		[ "$name" != kept ] || exec {held}<"$ROOT/../.."
		touch -d "$((--days)) days ago" "$ROOT/../../image.json"
	done
	flock --shared "$held"
	sized_image fourth 2
	pull fourth
	sized_image large 5
	rt_fails 1 'do not fit beside the images in use' image pull large
	rt image list --format json
	expect_json "$output" 'map(.references[0] | sub(".*/"; "")) == ["fourth", "new", "kept"]'
	expect_stored 3
}

@test "callers that ask at once share one pull, and progress shows only on a terminal" {
	local caller callers=()
	use_store
	small_image one
	for caller in 1 2 3 4; do
		"${RT[@]}" image pull one >"out$caller" 2>&1 &
		callers+=($!)
	done
	wait "${callers[@]}"
	expect "$(sort -u out?)" "$(jq -r '.manifests[0].digest' one/index.json)"
	expect_stored 1

	small_image two
	capture script --quiet --command "${RT[*]} image pull two" /dev/null
	expect_in "$output" 'unpacking the image: 0 MiB'
}

# bats test_tags=kernel
@test "without root, images are kept below XDG_DATA_HOME, and can be removed whatever their modes" {
	become_nobody env "XDG_DATA_HOME=$WORK/state/data"
	STORE=$WORK/state/data/redoubt/images.v1
	full_image
	pull full
	capture env -C "$ROOT" stat -c '%n %u:%g %a' owned closed
	expect_lines 'owned 65534:65534 644' 'closed 65534:65534 0'
	rt image remove full
	expect_stored 0
	rm -r state/data
}

# bats test_tags=kernel
@test "a sandbox runs in an image, with its settings unless a flag says otherwise, and cannot change it" {
	use_store
	"$TOOLS/busybox-rootfs" files
	mkdir -p files/srv
	echo app:x:1000:1001::/srv:/bin/sh >>files/etc/passwd
	install -m 600 -o 1000 files/etc/passwd files/srv/own
	install -m 600 files/etc/passwd files/srv/roots
	"$TOOLS/image-layout" files app '{"User": "app", "WorkingDir": "/srv", "Env": ["A=image", "B=image"]}'
	probe='echo $A $B $PWD $(id -u) $(stat -c %u /srv/own); head -c 4 /srv/own; echo; ! cat /srv/roots && ! echo >/srv/own'
	rt sandbox --timeout "$PATIENCE" --image app sh -c "$probe"
	expect_lines 'image image /srv 1000 1000' root
	rt sandbox --timeout "$PATIENCE" --image app --env B=flag --workdir /tmp sh -c "$probe"
	expect_lines 'image flag /tmp 1000 1000' root
	expect_stored 1
}
