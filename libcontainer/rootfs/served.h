/* The mounts that the runtime makes for a child that is in a user namespace already. */
#pragma once

#include "rootfs/plan.h"

/*
 * sysfs and mqueue show a namespace, and only its owner may mount them. Returns the file of the
 * caller's namespace that such a type shows, or NULL for any other.
 */
const char *foreign_namespace_file(const char *type);

/*
 * Replaces *tree with the step's mount. For a bind it is the source's clone, or -1 to have that
 * made, and gets the idmapping that the config asks for. Otherwise it is that namespace's file.
 * `user_namespace` is the container's, or -1.
 */
int rootfs_serve_source(const struct host *host, int proc, int user_namespace,
			const struct id_maps *remap, const struct mount_step *step, int *tree,
			struct error *err);
