/*
 * A root that is made of several layers, where spec.root.layers: a sandbox's image, or all that a
 * workspace stands on. On disk, every layer has the container's own ids, unshifted.
 */
#pragma once

#include "rootfs/rootfs.h"

struct job_layer {
	const char *path;
	bool is_small; /* and ours, so that it may be copied where it cannot be idmapped */
};

struct job_layers {
	LIST_OF(struct job_layer); /* topmost first; the last is spec.root.path */

	/*
	 * The root is then the overlay itself, not a job's (see job_root.h), and the runtime gets
	 * the upper layer as workload.handed[HOLD_UPPER].
	 */
	bool is_workspaces;
	const char *saved; /* what that layer begins with; or NULL */
};

static inline bool root_is_workspaces(const struct root *root)
{
	return root->layers && root->layers->is_workspaces;
}

/* Fills in rootfs->base. */
int job_layers_gather(struct rootfs *rootfs, struct error *err);

/*
 * Copies an upper layer into an empty directory, with its ids changed by `maps`. *bytes is its data
 * and a block for each entry. Above a `byte_limit` other than 0, the error is EFBIG.
 */
int job_layer_copy(int from, int to, const struct id_maps *maps, uint64_t byte_limit,
		   uint64_t *bytes, struct error *err);
