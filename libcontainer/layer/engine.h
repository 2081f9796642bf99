/*
 * An engine gives each container a root of its own, whose changes it calls the container's layer.
 * It reads that root for `cp`, `diff`, `export` and `commit`, and mounts it again at each restart.
 * policy/engine_rootfs.h tells whether a rootfs is one.
 */
#pragma once

#include "base/host.h"
#include "layer/overlay_parts.h"
#include "policy/engine_rootfs.h"
#include "spec/spec.h"

struct engine_layer {
	const struct mount_entry *mount; /* the rootfs's, beneath any view */
	bool has_view;			 /* of another container, which so holds the layer */

	/* What lasts from one start to the next. NULL for a plain directory, which is no layer. */
	const char *path;
	const struct overlay_parts *overlay; /* or NULL, where it is none or they are hidden */

	bool is_build_step;
	bool is_in_pod;	 /* of Kubernetes, which never reads a layer, nor starts it again */
	bool is_podmans; /* whose `cp` writes from inside the container, as the host's root */
};

/* `rootfs` is without symbolic links, and lies on the mount `mount_id`. Changes nothing. */
int engine_layer_find(struct arena *arena, struct host *host, const struct spec *spec,
		      const char *bundle, const char *rootfs, uint64_t mount_id,
		      struct engine_layer *layer, struct error *err);

/*
 * A directory of ours beside an overlay's upper one, which the engine removes with the container:
 * the work directory of an overlay that writes there, or else a snapshot of it.
 */
const char *engine_layer_annex(struct arena *arena, const char *upper);

int engine_layer_clear_annex(const char *upper, struct error *err);

/*
 * Makes the annex equal to the upper directory. An overlay must not have a lower layer change
 * beneath it, as the upper directory does whenever scratch space is saved there.
 */
int engine_layer_snapshot(const char *upper, struct error *err);

bool engine_layer_has_annex(const char *upper);
