/*
 * Keeps an engine's picture of a container true where its root is not simply the engine's. The
 * first comes before the launch and the second within it; layer/hold.h has what later commands do.
 */
#pragma once

#include "container/container.h"
#include "rootfs/plan.h"

/* Takes the hold on the engine's layer if the container needs it, and completes the plan. */
int engine_layer_hold(struct container *container, int proc, const struct id_maps *remap,
		      struct rootfs_plan *plan, struct error *err);

/* Keeps the mounts that the first process has handed over, and shows them to the engine. */
int engine_layer_show(struct container *container, int proc, const struct id_maps *remap,
		      const struct rootfs_plan *plan, struct error *err);
