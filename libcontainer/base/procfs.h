/*
 * A procfs that no container can have touched. Labels, sysctls and id maps are written through
 * it, never through the path "/proc", where an image or a racing mount could put anything.
 */
#pragma once

#include "base/error.h"

/*
 * A new, unattached procfs for the caller's pid namespace, or the host's where the caller may not
 * mount one. Call it before entering a container: "thread-self" stays valid in there.
 */
int procfs_open(struct error *err);

/* Opens a path below `proc` without crossing a mount or a magic link. -1 and errno on failure. */
int procfs_open_file(int proc, const char *path, int flags);

/* Writes a value in one call. */
int procfs_write(int proc, const char *path, const char *value, struct error *err);
