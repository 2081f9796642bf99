/* Images that an engine mounts for a container as volumes, as with `--mount type=image`. */
#pragma once

#include "layer/overlay_parts.h"

/*
 * The parts of the overlay that a bind's source lies on, with its path there; or NULL unless it is
 * one that nobody else writes, and that can so be mounted a second time.
 */
const struct overlay_parts *image_mount_find(struct arena *arena, const struct mount_table *table,
					     const char *source, bool writable, const char **path);

/* The same from the options of an overlay that Podman has the runtime mount. */
const struct overlay_parts *image_mount_parse(struct arena *arena, const struct mount_table *table,
					      const struct strings *options);
