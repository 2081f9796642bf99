#!/usr/bin/env bats
# A kill or a failed call anywhere on the way to an engine's layer: no mount stays on the engine's
# rootfs, no file that was written is lost, and the container can always be removed.

load helpers
load ../blackbox/lib/engine

# on_layer POLICY: each container adds a line to two files, and says how many there are by then.
on_layer() {
	export REDOUBT_WITHOUT=overlay-idmap
	next_policy "$1"
	config '.root.readonly = false | .annotations["io.container.manager"] = "libpod"'
	main 'for file in /var/log/dir/file /run/file; do mkdir -p ${file%/*}; echo >>$file; done
		cat /var/log/dir/file /run/file | wc -l; exec probe idle'
	engine_overlay 1
	note_host
}

write_once() {
	launch >/dev/null
	read -r WRITTEN <"$LOG"
}

# Scratch space may wait in memory for the next start, which must then have all that was written.
expect_nothing_lost() {
	local wanted=$((WRITTEN + 2)) moment=$WHEN
	must delete --force "$ID"
	expect "$moment: $(grep -c " $MERGED " /proc/self/mounts)" "$moment: 1"
	remount_layer
	write_once
	must delete --force "$ID"
	expect "$moment: $WRITTEN $(cat "$UPPER"/{var/log/dir,run}/file | wc -l)" "$moment: $wanted $wanted"
	expect "$moment: $(find "$UPPER" -name '.redoubt-*')" "$moment: "
	expect_layer_returned
	expect_clean_host "$moment"
}

# disturbed_in ACTION COMMAND N
disturbed_in() {
	local arguments=("$ID")
	write_once
	case $2 in
	create) must delete --force "$ID" ;;
	exec) arguments=("$ID" true) ;;
	delete) arguments=(--force "$ID") ;;
	esac
	disturbed "$3" "$1" "$2" "${arguments[@]}"
	[ -n "$CALL" ] || expect "$status $stderr" "0 "
	if [[ $2 == pause && $status == 0 ]]; then
		expect "$WHEN: $(cat "$UPPER"/{var/log/dir,run}/file | wc -l)" "$WHEN: $WRITTEN"
	fi
	expect_nothing_lost
}

# sweep_commands POLICY ACTION COMMAND:SAMPLES...
sweep_commands() {
	local row
	on_layer "$1"
	for row in "${@:3}"; do
		sweep "${row#*:}" disturbed_in "$2" "${row%:*}"
	done
}

@test "each command is killed while scratch space is kept" {
	sweep_commands hardened kill create:12 pause:6 delete:12 exec:3
}

@test "each system call fails while scratch space is kept" {
	sweep_commands hardened EIO create:12 pause:6 delete:12 exec:3
}

@test "each command is killed while the engine's layer is written" {
	sweep_commands persistent kill create:8 pause:3 delete:8 exec:3
}

@test "each system call fails while the engine's layer is written" {
	sweep_commands persistent EIO create:8 pause:3 delete:8 exec:3
}

@test "a layer that cannot be looked at is not taken for one that is gone" {
	on_layer hardened
	write_once
	attempt strace -o /dev/null -P "$UPPER" -e 'inject=?access,faccessat:error=EIO' \
		"${RT[@]}" delete --force "$ID"
	WHEN="a failed look at the layer"
	expect_nothing_lost
}
