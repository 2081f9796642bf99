/*
 * The files that end with a container and that CRIU does not save: scratch space, and under a remap
 * every tmpfs. They lie in the image with the container's own ids, so any lease can take them:
 *
 *     redoubt-files/N         a copy of the Nth mount of the manifest, be it a directory or a file
 *     redoubt-files-N.same    the paths in it that were still the image's, each ended by a NUL.
 *                             They are not copied, and a restore leaves them alone.
 */
#pragma once

#include "checkpoint/manifest.h"
#include "checkpoint/mount_roles.h"

/* The container must be frozen. */
int saved_files_store(const struct subject *subject, const struct mount_roles *roles, int image,
		      struct saved_mounts *saved, struct error *err);

/* Into a container that has not run. Changes the caller's file-system ids. */
int saved_files_load(const struct subject *subject, const struct mount_roles *roles, int image,
		     const struct saved_mounts *saved, struct error *err);
