/* Where a file of the host really is, whatever path it was named by. */
#pragma once

#include <sys/stat.h>

#include "base/host.h"
#include "spec/spec.h"

/*
 * The path has no symbolic link in it, but a bind mount can give the file others; the device and
 * the path inside the file system are the same through all of them.
 */
struct place {
	const char *path;
	const struct mount_entry *mount; /* NULL: it is missing, or in another mount namespace */
	const char *inner_path;
};

/* What finding places takes. */
struct locator {
	struct arena *arena;
	const struct mount_table *mounts;
	const struct mount_entry **by_id;
	int descriptors; /* /proc/self/fd */
};

int locator_open(struct arena *arena, struct host *host, struct locator *locator,
		 struct error *err);
void locator_close(struct locator *locator);

/* The place of an open file, with its type, owner, inode and link count in `status`. */
int place_describe(const struct locator *locator, int fd, struct place *place, struct statx *status,
		   struct error *err);

/* 1; or 0 for a path that leads nowhere, which leaves `place` as it was. */
int place_find(const struct locator *locator, const char *path, struct place *place,
	       struct error *err);

/* For a path that may be made only later: it is placed by its nearest ancestor. */
int place_foresee(const struct locator *locator, const char *path, struct place *place,
		  struct error *err);

/* For a path without links, and the mount that it lies on, or NULL. */
struct place place_on_mount(struct arena *arena, const char *path, const struct mount_entry *mount);

struct place place_of_mount(const struct mount_entry *mount);

/* Where an overlay keeps its writes, as it was spelt when mounted; NULL for any other mount. */
const char *mount_upper_layer(struct arena *arena, const struct mount_entry *mount);

/* A bind's source with O_PATH. The error is ESTALE if that is not the file that was judged. */
int judged_source_open(const struct mount *mount, struct error *err);

/* Whether an errno says that a path leads nowhere for us, rather than that looking failed. */
bool is_unreachable(int code);
