/* The parts of cgroup_plan() that later steps ask again. */
#pragma once

#include "cgroup/cgroup.h"

/* Where a cgroupsPath, or an id, leads in the hierarchy in which the caller is at `own`. */
const char *plan_path(struct arena *arena, enum cgroup_layout layout,
		      const struct cgroup_directory *own, const char *path);

/* Whether the caller, at `own`, may make the cgroup at `path` and put a child there. */
bool plan_may_move(struct arena *arena, const struct cgroup_directory *own, const char *path);

/* Refuses a cgroup that holds a process, or is frozen. */
int plan_check_unused(struct arena *arena, const struct cgroup *cgroup, struct error *err);
