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

/* Where a cgroupsPath, or an id, leads in the hierarchy in which the caller is at `own`. */
const char *hierarchy_target(struct arena *arena, enum cgroup_layout layout,
			     const struct cgroup_directory *own, const char *path);

/* Whether the caller, at `own`, may make the cgroup at `path` and put a child there. */
bool hierarchy_may_move(struct arena *arena, const struct cgroup_directory *own, const char *path);
