/* The id maps of a remapped container: a leased range, with the exceptions that its config needs.
 */
#pragma once

#include "container/container.h"
#include "rootfs/plan.h"
#include "state/id_pool.h"

/* What is decided before any side effect. */
struct remap_plan {
	struct id_pool pool;
	struct ids own_groups; /* mapped to themselves; see rootfs/unshifted.h */
	struct id_range pod_range;
	bool has_pod_range;
	const char *pod; /* the key of a pod that has no process to ask, or NULL */
};

int remap_plan_make(struct runtime *runtime, int proc, const struct rootfs_plan *rootfs,
		    struct remap_plan *plan, struct error *err);

/* Leases the range, or shares the pod's, and gives the maps. */
int remap_lease(struct container *container, const struct spec *spec, const struct remap_plan *plan,
		struct id_maps *maps, struct error *err);

/*
 * The user namespace with those maps. Processes can look into each other only within one, so a
 * container that joins a pid namespace takes its owner's where the maps are the same.
 */
int remap_user_namespace(struct runtime *runtime, int proc, const struct spec *spec,
			 const struct id_maps *maps, struct error *err);

/*
 * Maps 0 to 65535 onto the range from `first`, but `own` ids to themselves. Each id of `used` above
 * 65535 takes the place of one that no image has, the same one in every container of a pod.
 */
int remap_mappings(struct arena *arena, uint32_t first, const struct ids *used,
		   const struct ids *own, struct id_mappings *mappings, struct error *err);
