/*
 * Bind sources that cannot be idmapped, such as NFS, or tmpfs before Linux 6.3. Their files keep
 * the host's ids, so a remapped process is "other" to them unless its group is mapped to itself.
 */
#pragma once

#include "rootfs/plan.h"

/*
 * The non-zero groups of the process that own such a source: a pod's fsGroup. It tries the idmap
 * on an unattached clone, which leaves nothing behind.
 */
int unshifted_find_groups(struct arena *arena, const struct host *host, int proc,
			  const struct rootfs_plan *plan, struct ids *groups, struct error *err);

/* Adds a change for each such source, found in the same way. */
int unshifted_explain(struct arena *arena, const struct host *host, const struct rootfs_plan *plan,
		      struct changes *changes, struct error *err);

/* What `explain` says of one. `what` is "its files", or the like. */
const char *unshifted_describe(struct arena *arena, const struct mount_step *step,
			       const char *what);

/* Refuses a source that the process could not read. */
int unshifted_check_readable(int source, const struct process *process, const struct id_maps *remap,
			     struct error *err);
