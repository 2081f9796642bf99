/*
 * Bind sources that cannot be idmapped, such as NFS, FUSE, or tmpfs before Linux 6.3. Their files
 * keep the host's ids, so a remapped process is "other" to them unless an id of its own is mapped
 * to itself. What it makes there belongs to its lease, which the next start does not have.
 */
#pragma once

#include "rootfs/plan.h"

enum shift { SHIFTED_NOTHING, SHIFTED_TOP /* but not the mounts below */, SHIFTED_ALL };

/* Idmaps an unattached tree as far as that goes, and returns an enum shift. */
int unshifted_try(int tree, int user_namespace, struct error *err);

/* Refuses a tree that the process could not use. Otherwise returns what `explain` says of it. */
const char *unshifted_judge(struct arena *arena, const struct rootfs_plan *plan,
			    const struct mount_step *step, int tree, enum shift shift,
			    const struct id_maps *remap, struct error *err);

/* Podman and CRI-O write /etc/hosts and its kin anew for each container, on a tmpfs. */
int unshifted_give_engines_file(const struct mount_step *step, int tree,
				const struct id_maps *remap, struct error *err);

/* What `explain` says of mounts that the host makes below a bind later; NULL if none can arrive. */
const char *unshifted_describe_arrivals(struct arena *arena, const struct mount_step *step);

/* The source of a bind that a remap would idmap, or -1. What is wrong is told where it is bound. */
int unshifted_open_source(const struct mount_step *step);

/*
 * The non-zero groups of the process that own such a source: a pod's fsGroup. It tries the idmap
 * on an unattached clone, which leaves nothing behind.
 */
int unshifted_find_groups(struct arena *arena, const struct host *host, int proc,
			  const struct rootfs_plan *plan, struct ids *groups, struct error *err);

/* Judges each source in the same way, as a container with those maps would. */
int unshifted_explain(struct arena *arena, const struct host *host, const struct rootfs_plan *plan,
		      const struct id_maps *remap, struct changes *changes, struct error *err);
