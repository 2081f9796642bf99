/*
 * Sub-cgroups of a container's, each of which tells one execution's processes and their usage from
 * all others. A sub-cgroup is a struct cgroup, for cgroup/usage.h. It has no claim of its own.
 */
#pragma once

#include "cgroup/cgroup.h"

/* Once, before the container starts. On v2, `init` and any helpers move to a leaf of their own. */
int subgroups_prepare(const struct cgroup *cgroup, pid_t init, struct error *err);

/* Where one of that name is, or would be. */
struct cgroup subgroup_locate(struct arena *arena, const struct cgroup *cgroup, const char *name);

/*
 * It repeats the container's limits on memory and CPU, since programs look for them in their own
 * cgroup. After a failure, call subgroup_remove().
 */
int subgroup_make(struct arena *arena, const struct cgroup *subgroup,
		  const struct resources *limits, struct error *err);

/* Its name as cgroup_entry_open() takes it. */
struct strings subgroup_entry_names(struct arena *arena, const struct cgroup *subgroup);

/* Sends SIGKILL to all its processes, even as they fork. One that is gone is no error. */
int subgroup_kill(const struct cgroup *subgroup, struct error *err);

/* Waits until those have ended. */
int subgroup_await_vacancy(const struct cgroup *subgroup, uint64_t deadline, struct error *err);

/* False, and it stays whole, while it has a process. */
bool subgroup_remove(const struct cgroup *subgroup);

/* The names of those that begin with the prefix. */
struct strings subgroups_list(struct arena *arena, const struct cgroup *cgroup, const char *prefix);
