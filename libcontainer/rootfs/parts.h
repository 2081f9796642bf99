/* The parts of rootfs.h, each in the file of its name. Only this folder includes it. */
#pragma once

#include "rootfs/rootfs.h"
#include "rootfs/tree.h"

/* root.c: the root itself. */
int root_gather(struct rootfs *rootfs, struct error *err);
int root_mount(struct rootfs *rootfs, struct error *err);

/* overlay.c: our overlay, whose mount it returns, and the scratch space that is bound from it. */
int overlay_mount(struct rootfs *rootfs, struct error *err);
int overlay_bind_scratch(struct rootfs *rootfs, struct error *err);

/*
 * bind.c: opens a step's source, unless that must wait or only the runtime can reach it; and makes
 * its unattached tree, with flags, propagation and idmapping. The kernel lists mounts in the order
 * in which they were cloned, so that waits for the step's turn.
 */
int bind_gather(struct rootfs *rootfs, const struct mount_step *step, int *source,
		struct error *err);
int bind_make(struct rootfs *rootfs, const struct mount_step *step, int *gathered,
	      struct error *err);
int bind_apply_options(int tree, const struct mount_options *options, struct error *err);

/* filesystem.c: the same for a new file system that will be attached at `target`. */
int filesystem_make(struct rootfs *rootfs, const struct mount_step *step, int target,
		    bool target_existed, struct error *err);

/* cgroup_view.c: mounts the container's own cgroups at `target`. */
int cgroup_view_mount(struct rootfs *rootfs, const struct mount_step *step, int target,
		      struct error *err);

/* copy.c: copies what a directory holds into another, as "tmpcopyup" asks. */
int copy_directory(int from, int to, struct error *err);

/* devices.c */
int devices_gather(struct rootfs *rootfs, struct error *err);
int devices_make(struct rootfs *rootfs, struct error *err);

/* mounts.c: the plan's steps; and the place for a mount, made where it is missing. */
extern const char *const anchor_paths[ANCHORS];
int mounts_gather(struct rootfs *rootfs, struct error *err);
int mounts_make(struct rootfs *rootfs, struct error *err);
int mount_point_open(const struct rootfs *rootfs, const char *path, mode_t mode, struct error *err);

/* What an id of the container's is to the process that builds the tree. */
int rootfs_host_id(const struct rootfs *rootfs, bool group, uint32_t id, uint32_t *host_id,
		   struct error *err);
