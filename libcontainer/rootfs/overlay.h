/*
 * Overlays of our own. A layer must be attached somewhere, so they are put together in the stage:
 * a tmpfs over the rootfs's directory that no other process sees, and in which paths are safe.
 */
#pragma once

#include "rootfs/rootfs.h"

/* `options` are the tmpfs's. */
int overlay_make_stage(struct rootfs *rootfs, const char *options, struct error *err);

/* A directory in the stage with the owner and mode of `model`. -1 and errno on failure. */
int overlay_make_like(const struct rootfs *rootfs, const char *name, int model);

/* 1 with an unattached clone, and 0 where it cannot be idmapped. A `user_namespace` of -1 is none.
 */
int overlay_clone_layer(const char *path, int user_namespace, int *clone, struct error *err);

enum overlay_use {
	OVERLAY_READ,	  /* the upper directory becomes the topmost lower one */
	OVERLAY_SNAPSHOT, /* its snapshot does */
	OVERLAY_WRITE,	  /* it stays the upper one, and nobody else may write there meanwhile */
};

/*
 * Fills the order to mount an overlay anew from its parts. They are idmapped through
 * `user_namespace` unless that is -1. Returns 0, and leaves the order empty, where they cannot be.
 */
int overlay_gather(struct rootfs *rootfs, const struct overlay_parts *parts, enum overlay_use use,
		   int user_namespace, struct overlay_order *order, struct error *err);

/*
 * Returns the directory `path` of the new overlay as an unattached mount. The caller's file-system
 * ids must be the container's, with which the overlay then writes.
 */
int overlay_mount(struct rootfs *rootfs, struct overlay_order *order, const char *path,
		  struct error *err);

/* 1 with the layers of step->overlay, idmapped and mounted anew, in the place of *tree. */
int overlay_remap_image(struct rootfs *rootfs, const struct mount_step *step, int *tree,
			struct error *err);
