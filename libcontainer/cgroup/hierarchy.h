/* The host's cgroup hierarchies, and the caller's place in each. */
#pragma once

#include "cgroup/cgroup.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The lines of /proc/PID/cgroup: controllers ("" for v2) to path. A `pid` of 0 is the caller. */
int hierarchy_memberships(struct arena *arena, pid_t pid, struct pairs *memberships,
			  struct error *err);

/* Finds a hierarchy among the mounts, and `path` in it. False when it is not mounted. */
bool hierarchy_locate(struct arena *arena, const struct mount_table *mounts,
		      const struct pair *membership, struct cgroup_directory *directory);

/* Describes the caller's own cgroup: the layout, and directories that are not owned. */
int hierarchy_discover(struct arena *arena, struct host *host, struct cgroup *own,
		       struct error *err);

/* `path` below `top`, which no ".." can leave. */
const char *hierarchy_join(struct arena *arena, const char *top, const char *path);
