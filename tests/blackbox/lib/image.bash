# shellcheck shell=bash
# Images and their store. Load it after helpers.bash.
#
#     use_store [MOUNT-ARG...]     an empty /var/lib/redoubt for this test; the store is $STORE
#     small_image NAME [CONFIG]    an OCI layout whose only file, /name, holds NAME
#     pull REFERENCE               `image pull`; sets $DIGEST, and $ROOT to the unpacked files
#     start_registry [NAME=LAYOUT...]
#                                  on $REGISTRY, with its log in registry/log
#     expect_stored COUNT          that many images, and no draft or lease

TOOLS=$HERE/../tools
STORE=/var/lib/redoubt/images.v1
REGISTRY=127.0.0.1:5000

use_store() {
	mkdir store
	[ $# -gt 0 ] || set -- --bind store
	host_mount "$@" /var/lib/redoubt
}

small_image() {
	mkdir -p "$1.files"
	echo "$1" >"$1.files/name"
	"$TOOLS/image-layout" "$1.files" "$1" "${2:-null}"
}

pull() {
	rt image pull "$1"
	expect_match "$output" '^sha256:[0-9a-f]{64}$'
	DIGEST=$output
	# shellcheck disable=SC2034
	ROOT=$STORE/trees/${DIGEST#*:}/files/rootfs
}

stop_registry() {
	kill "$REGISTRY_PID" 2>/dev/null || true
	poll gone "$REGISTRY_PID"
}

start_registry() {
	require x86_64
	REGISTRY_PID=$("$TOOLS/registry" "$WORK/registry" "${REGISTRY#*:}" "$@")
	defer stop_registry
}

expect_stored() {
	expect "$(find "$STORE/trees" -mindepth 1 -maxdepth 1 | wc -l)" "$1"
	expect "$(find "$STORE/drafts" /run/redoubt.d/leases.v1/*/ -mindepth 1 2>/dev/null)" ''
}
