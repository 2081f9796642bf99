/*
 * Where CRIU finds the mounts of a container that was built for a restore: each one alone, since it
 * fails on one that has others below it. They lie on a tmpfs that only CRIU sees.
 */
#pragma once

#include "checkpoint/mount_roles.h"

/* The path at which staging_lay_out() puts that mount. The one past the last is the null device. */
const char *staging_path(const struct subject *subject, const struct mount_roles *mounts,
			 size_t index);

/* What stands for NULL_DEVICE_KEY: a mount with that key, which has the flags for all of them. */
size_t staging_null_index(const struct mount_roles *mounts);

/* Where that tmpfs is. */
const char *staging_top(const struct subject *subject);

/* Moves the caller into a mount namespace of its own, which has the tmpfs. */
int staging_enter(const struct subject *subject, struct error *err);

/* After that: puts the mounts there, and makes it the working directory. */
int staging_lay_out(const struct subject *subject, const struct mount_roles *mounts,
		    struct error *err);
