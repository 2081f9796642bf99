/*
 * The writes of a container under a policy that learns. Nothing watches them as they happen: they
 * are what has changed in its root since it was made. For this folder alone.
 */
#pragma once

#include "container/container.h"
#include "layer/writes.h"
#include "rootfs/plan.h"

/* Once the runtime has made its own mount points, and before the workload runs. */
int learning_begin(struct container *container, const struct rootfs_plan *rootfs,
		   struct error *err);

/* The search that learning_begin() laid down. NULL where it did not, or that cannot be read. */
const struct writes_search *learning_search(const struct container *container);
