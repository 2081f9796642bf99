/*
 * The stage is a tmpfs of the container's that runsc has for its root, so that runsc reads no file
 * of the image. It lies below /dev, where the workload sees gVisor's own files and not it.
 *
 *     /image            the container's root with its mounts, but with no /proc, /sys or /dev
 *     /proc, /dev       the container's, for runsc itself
 *     /config.json      the container as runsc is told of it
 *     /guest            the guest program
 *     /state, /log      runsc's, with the sentry's socket; and what it says when it fails
 */
#pragma once

#include "base/mount_table.h"

#define STAGE "/dev/.gvisor"
#define STAGE_IMAGE "/image"
#define STAGE_GUEST "/guest"
#define STAGE_STATE "/state"
#define STAGE_LOG "/log"

/* Whether gVisor has something of its own at this clean path, in place of the container's. */
bool stage_guest_provides(const char *path);

/* Whether engines bind something there for which gVisor's own will do. */
bool stage_may_bind_over(const char *path);

/* A mount of the container's that the gofer is to serve. */
struct served_mount {
	const char *source; /* on the stage */
	const char *destination;
	bool read_only, no_exec;
};

struct served_mounts {
	LIST_OF(struct served_mount);
	bool root_is_read_only;
};

/*
 * From the kernel's table and not from the config, so that links are resolved and flags are those
 * in force. Parents come first.
 */
int stage_list_mounts(struct arena *arena, struct served_mounts *mounts, struct error *err);

/* Moves the caller to a mount namespace of its own, with the stage for its root. */
int stage_enter(struct error *err);
