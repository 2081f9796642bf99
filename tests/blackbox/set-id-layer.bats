#!/usr/bin/env bats
# Set-id files that would end up in an engine's layer. Any user of the host can reach the bundle.

load helpers
load lib/engine

PLACES=(/tmp /var/log /run)
TRY='for place in '${PLACES[*]}'; do : >$place/s; chmod 4755 $place/s 2>/dev/null && echo made || echo refused; done'

with_places() {
	mkdir -p rootfs/{var/log,run}
	config '.root.readonly = false'
}

expect_all_refused() {
	run_script "$TRY"
	expect_lines refused refused refused
	expect "$(find "$1"/{tmp,var/log,run}/s ! -perm /6000 | wc -l)" 3
}

# bats test_tags=kernel
@test "no set-id file gets into a layer that the host's users can reach" {
	while next_policy hardened persistent; do
		with_places
		engine_overlay 1
		expect_all_refused "$UPPER"
	done
}

@test "nor where only its upper directory is in reach, by a relative or an absolute name" {
	local directory
	while next_policy hardened persistent; do
		with_places
		mkdir -m 700 closed
		mkdir closed/merged upper work
		mv rootfs image
		ln -s closed/merged rootfs
		defer unmount_layer "$WORK/closed/merged"
		for directory in upper "$WORK/upper"; do
			mount -t overlay -o "lowerdir=image,upperdir=$directory,workdir=work" overlay closed/merged
			expect_all_refused upper
			umount closed/merged
		done
	done
}

@test "nor into the upper directory of an overlay below a closed volume" {
	mkdir -m 700 closed
	mkdir -p closed/volume/inner lower upper work
	host_mount -t overlay -o "lowerdir=$WORK/lower,upperdir=$WORK/upper,workdir=$WORK/work" overlay \
		"$WORK/closed/volume/inner"
	own_policy '{"remap": false}'
	config 'bind("closed/volume"; "/mnt"; "rbind")'
	run_script 'for file in /mnt/inner/s /mnt/s; do : >$file; chmod 4755 $file 2>/dev/null || echo refused; done'
	expect_lines refused refused
}

@test "nor into an open store without overlays" {
	use_policy hardened
	with_places
	mkdir -p vfs/dir
	mv rootfs vfs/dir/id
	ln -s vfs/dir/id rootfs
	expect_all_refused vfs/dir/id
}

@test "a closed layer, and scratch space that is not saved, are out of reach and take set-id files" {
	local case
	for case in hardened:closed persistent:closed hardened:plain ephemeral:open; do
		while next_policy "${case%:*}"; do
			with_places
			[[ $case != *:closed ]] || mkdir -m 710 store
			[[ $case == *:plain ]] || engine_overlay 1
			launch
			exec_script "$TRY"
			expect_lines made made made
			rt explain "$ID"
			expect_not_in "$output" "users can reach"
		done
	done
}

# bats test_tags=kernel
@test "a file that the keeper's helper copies into scratch space counts as the container's memory" {
	local held
	use_policy hardened
	head -c 16M /dev/zero | tr '\0' x >rootfs/tmp/large
	mkdir -m 700 closed
	STORE=closed/store engine_overlay 1
	config 'bind("shared"; "/mnt"; "rbind")'
	launch
	exec_script 'chmod 4755 /tmp/large; : >/mnt/f; ! chmod 4755 /mnt/f'
	cgroup_of memory
	held=$(awk '$1 == "shmem" { print $2 }' "$CGROUP/memory.stat")
	((held >= 16 << 20)) || fail "it is charged $held bytes"
}
