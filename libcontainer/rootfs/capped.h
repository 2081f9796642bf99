/*
 * Binds whose writes go to scratch space. Each is a piece of an overlay on the source, or on the
 * directory that holds it, so what the engine writes there is seen until the container writes too.
 */
#pragma once

#include "rootfs/rootfs.h"

/* Takes what the overlay needs from the host. `source` is the step's, opened. */
int capped_gather(struct rootfs *rootfs, const struct mount_step *step, int source,
		  struct error *err);

/* 1 with the unattached mount in *tree; 0 where no overlay can lie on that source. */
int capped_make(struct rootfs *rootfs, const struct mount_step *step, int *tree, struct error *err);
