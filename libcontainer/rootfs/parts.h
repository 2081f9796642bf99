/* The parts of rootfs.h, each in the file of its name. Only this folder includes it. */
#pragma once

#include "rootfs/mountfd.h"
#include "rootfs/rootfs.h"

/* root.c: the root itself. */
int root_gather(struct rootfs *rootfs, struct error *err);
int root_mount(struct rootfs *rootfs, struct error *err);

/*
 * scratch.c: makes the overlay with scratch space, and returns it unattached. Once that is the
 * root, lays out the scratch directories and lists those that are in the overlay; and binds them.
 */
int scratch_make(struct rootfs *rootfs, struct error *err);
int scratch_lay_out(struct rootfs *rootfs, struct strings *in_overlay, struct error *err);
int scratch_bind(struct rootfs *rootfs, const struct strings *in_overlay, struct error *err);

/* When all mount points are made: leaves the room that earlier runs have not used. */
int scratch_settle(struct rootfs *rootfs, struct error *err);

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

/* devices.c */
int devices_gather(struct rootfs *rootfs, struct error *err);
int devices_make(struct rootfs *rootfs, struct error *err);

/* mounts.c: the plan's steps. */
extern const char *const anchor_paths[ANCHORS];
int mounts_gather(struct rootfs *rootfs, struct error *err);
int mounts_make(struct rootfs *rootfs, struct error *err);

/* points.c: the place for a mount, made where it is missing. `existed` may be NULL. */
int mount_point_open(const struct rootfs *rootfs, const char *path, mode_t mode, bool *existed,
		     struct error *err);
