/* Freezing and thawing a cgroup. None of this checks the claim. */
#pragma once

#include "cgroup/cgroup.h"

int freezer_is_frozen(const struct cgroup *cgroup, struct error *err);
int freezer_set(const struct cgroup *cgroup, bool frozen, struct error *err);

/* Also thaws the cgroups that the container froze by itself. */
int freezer_thaw_all(const struct cgroup *cgroup, struct error *err);
