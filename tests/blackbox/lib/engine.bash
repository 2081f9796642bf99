# shellcheck shell=bash
# What an engine does for a container, for tests of its layer. Loaded after helpers.
#
#     engine_overlay COUNT [OPTIONS]  makes rootfs a link to $MERGED, an overlay of the image and
#                                     COUNT layers by relative paths, with the upper one in $UPPER.
#                                     Layer N has the file /layer/N; a whiteout hides /layer/1.
#                                     All lies in the directory $STORE, or else "store".
#     remount_layer                   unmounts and mounts it, as between a stop and a start
#     look_at_commit                  mounts the layers read-only on commit/, as an image of them
#     expect_layer_returned           only the engine's own mount and directories are left

mount_layer() {
	(cd "${UPPER%/*}" &&
		mount -t overlay -o "lowerdir=$LOWER,upperdir=upper,workdir=work$LAYER_OPTIONS" overlay "$MERGED")
}

unmount_layer() {
	! mountpoint -q "$1" || umount --lazy "$1"
}

engine_overlay() {
	local store=${STORE:-store} layer directories=()
	MERGED=$WORK/$store/merged UPPER=$WORK/$store/upper LOWER=image LAYER_OPTIONS=${2:+,$2}
	for ((layer = 1; layer <= $1; layer++)); do
		LOWER=$layer:$LOWER
		directories+=("$store/$layer/layer")
	done
	mkdir -p "$store"/{upper/layer,work,merged} "${directories[@]}"
	mv rootfs "$store"/image
	for ((layer = 1; layer <= $1; layer++)); do echo "$layer" >"$store/$layer/layer/$layer"; done
	mknod "$store"/upper/layer/1 c 0 0
	echo upper >"$store"/upper/owned
	chown 12:34 "$store"/upper/owned
	mount_layer
	HOST_MOUNTS+=("$MERGED")
	defer unmount_layer "$MERGED"
	ln -s "$store"/merged rootfs
}

remount_layer() {
	umount "$MERGED"
	mount_layer
}

look_at_commit() {
	mkdir -p commit
	cd store || return
	host_mount -t overlay -o "ro,lowerdir=upper:$LOWER" commit "$WORK/commit"
	cd ..
}

expect_layer_returned() {
	local mounts line count=0
	mapfile -t mounts </proc/self/mounts
	for line in "${mounts[@]}"; do
		expect_not_in "$line" " /run/redoubt.d/layers.v1/"
		expect_not_in "$line" "/work/work "
		[[ $line != *" $MERGED "* ]] || count=$((count + 1))
	done
	expect "$count" 1
	[ ! -e "$UPPER.redoubt" ] || fail "the annex is left"
	! compgen -G '/run/redoubt.d/layers.v1/*/*' || fail "a hold is left"
}
