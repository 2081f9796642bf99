/*
 * Mounts as descriptors: made or cloned unattached, given their flags, then attached. No function
 * here takes a path of the container's. Those without an error fail with -1 and errno.
 */
#pragma once

#include <sys/mount.h>

#include "spec/mount_options.h"

/* An unattached copy of what `fd` names, with the mounts below it for REACH_ALL. */
int mountfd_clone(int fd, enum mount_reach reach);

struct filesystem {
	const char *type;
	const char *source;
	struct strings data;
	unsigned long flags; /* MS_* */
	const char *label;   /* for SELinux's "context", or NULL */
};

/* An unattached new mount. The error has the kernel's own explanation where it gives one. */
int mountfd_make(const struct filesystem *filesystem, struct error *err);

/* Changes the options of a file system that is mounted. */
int mountfd_reconfigure(int tree, const char *data, struct error *err);

int mountfd_attach(int tree, int target);

/* Turns MS_* flags on and off; those that are not named stay. */
int mountfd_set_flags(int tree, enum mount_reach reach, struct mount_flags flags);

/* `propagation` is MS_PRIVATE or its like, with MS_REC where it applies below too. */
int mountfd_set_propagation(int tree, int propagation);

/* For an unattached tree. See mountfd_cannot_idmap() for the errno. */
int mountfd_idmap(int tree, enum mount_reach reach, int user_namespace);

/* Whether errno says that the file system or this kernel does not support the idmapping. */
bool mountfd_cannot_idmap(void);
