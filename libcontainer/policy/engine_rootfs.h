/*
 * Whether a rootfs is one that an engine made for this container, and so a layer that is written.
 * Nothing in a config says that, so it is told from its mount and its path, which has no links.
 */
#pragma once

#include "base/mount_table.h"

/* The source of a mount that shows an engine its container's files. */
#define VIEW_SOURCE "redoubt"

/* The engine's own mount: `top`, which the rootfs lies on, unless that is a view. May be NULL. */
const struct mount_entry *mount_beneath_views(const struct mount_table *table,
					      const struct mount_entry *top, const char *rootfs);

/*
 * For a container with a user namespace, Podman binds its own mount of the root on a path that it
 * unmounts after the start, and uses again for the next container. Returns that own mount where
 * `top` is such a bind, and otherwise NULL.
 */
const struct mount_entry *mount_behind_stand_in(const struct mount_table *table,
						const struct mount_entry *top, const char *rootfs);

/* Whether the rootfs is a whole overlay, with or without an upper directory. */
bool is_whole_overlay(const struct mount_entry *mount, const char *rootfs);

/* A plain directory is none: it is taken for an image. */
bool is_engine_layer(struct arena *arena, const struct mount_entry *mount, const char *bundle,
		     const char *rootfs);
