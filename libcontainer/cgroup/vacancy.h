/* Whether a cgroup that exists already can become a new container's. */
#pragma once

#include "cgroup/cgroup.h"

/* Refuses a cgroup that holds a process, or is frozen. */
int vacancy_check(struct arena *arena, const struct cgroup *cgroup, struct error *err);
