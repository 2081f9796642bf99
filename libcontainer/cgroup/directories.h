/* Making and removing a cgroup's directories. */
#pragma once

#include "cgroup/cgroup.h"

/*
 * Makes and claims them, with their parents, ready for limits and for a process. Returns 1 when
 * all are new, and 0 when one was there before.
 */
int directories_make(struct arena *arena, const struct cgroup *cgroup,
		     const struct cpu_resources *cpu, struct error *err);

/* Lets a user make cgroups below a v2 cgroup, and move processes among them. */
int directories_delegate(struct arena *arena, const char *path, uid_t owner, struct error *err);

/* Removes them with all below. Without `kill`, one that holds a process is the error EBUSY. */
int directories_remove(const struct cgroup *cgroup, bool kill, struct error *err);
