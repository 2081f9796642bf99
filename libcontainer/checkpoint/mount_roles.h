/*
 * Who brings back each of a container's mounts. CRIU makes anew what it can, as it does for runc.
 * The rest is *external*: a restore builds it as `create` would, and CRIU only binds it in place.
 * Under a remap that is nearly all, since CRIU then mounts with the rights of the container's root.
 */
#pragma once

#include "checkpoint/subject.h"

struct mount_role {
	const char *point; /* in the container */
	const char *type;
	const char *key; /* an external mount's name in the image; else NULL */
	bool is_directory;
	unsigned long flags; /* of MS_RDONLY, MS_NOSUID, MS_NODEV and MS_NOEXEC */

	/* It is external, and holds files that end with the container. So we save them. */
	bool is_saved;

	/* For a saved overlay, what lies under it: a path in the rootfs, or else of the host. */
	const char *base_in_rootfs, *base_on_host;

	/*
	 * For a bind that receives the host's mounts: the host's mount around its source, and the
	 * source's path in that. CRIU takes the propagation of all such binds of one file system
	 * from the mount around one of them, so a copy of the bind alone would not do.
	 */
	const char *around, *inside;
	struct file_identity top;
};

struct mount_roles {
	LIST_OF(struct mount_role);
};

/* runc's key for a file that is masked with the null device. */
#define NULL_DEVICE_KEY "/dev/null"

/*
 * Of each mount that no other covers, parents first. The root is among them, without a key. Fails
 * if one of the config's has moved, since a restore could not tell where it belongs.
 */
int mount_roles_find(const struct subject *subject, struct mount_roles *roles, struct error *err);

/*
 * The subject is the restored process. Fails unless each `inside` led CRIU to the same file and,
 * where the policy has the key, no mount has lost a flag.
 */
int mount_roles_verify(const struct subject *subject, const struct mount_roles *roles,
		       struct error *err);

/* Opens a role's point. Fails with -1 and errno. */
int mount_roles_open(const struct subject *subject, const char *point, int flags);
