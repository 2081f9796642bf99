/* A remapped container's id maps: a leased range, with the exceptions that its config needs. */
#pragma once

#include "container/container.h"
#include "rootfs/plan.h"
#include "state/id_pool.h"

/* The user ids, or the group ids, that a container needs beyond the usual. */
struct id_needs {
	struct ids named; /* those above 65535 each get a place in its own range */
	struct ids own;	  /* mapped to themselves; see rootfs/unshifted.h */
};

/* What is decided before any side effect. */
struct remap_plan {
	struct id_pool pool;
	struct id_needs uids, gids;
	struct id_range pod_range;
	bool has_pod_range;
	const char *pod; /* the key of a pod that has no process to ask, or NULL */
};

int remap_plan_make(struct runtime *runtime, int proc, const struct rootfs_plan *rootfs,
		    struct remap_plan *plan, struct error *err);

/* Adds what no remapped container can do, whatever its policy. */
void remap_describe_limits(struct arena *arena, const struct remap_plan *plan,
			   struct changes *changes);

/* Adds what `create` would find out about the binds, and refuses what it would. */
int remap_explain(struct runtime *runtime, const struct rootfs_plan *rootfs,
		  const struct remap_plan *plan, struct changes *changes, struct error *err);

/* Leases the range, or shares the pod's, and gives the maps. */
int remap_lease(struct container *container, const struct remap_plan *plan, struct id_maps *maps,
		struct error *err);

/*
 * The user namespace with those maps. Processes can look into each other only within one, so a
 * container that joins a pid namespace takes its owner's where the maps are the same.
 */
int remap_user_namespace(struct runtime *runtime, int proc, const struct spec *spec,
			 const struct id_maps *maps, struct error *err);

/*
 * Maps 0 to 65535 onto the range from `first`, and the ids after them onto `large`, which all
 * containers share. A named id above 65535 is not shared: it takes the place of one that no image
 * has, the same one in every container of a pod.
 */
int remap_mappings(struct arena *arena, uint32_t first, struct id_mapping large,
		   const struct id_needs *needs, struct id_mappings *mappings, struct error *err);
