/*
 * A cgroup and all below it. A container can nest cgroups deeper than a path can name, or than
 * there are descriptors, so these hold one directory at a time. A cgroup that is gone is left out.
 */
#pragma once

#include "base/error.h"

/* `dir` is a cgroup's directory. A failure ends the walk, unless the cgroup is gone. */
typedef int cgroup_visitor(int dir, void *data, struct error *err);

/* Parents first. */
int descendants_visit(const char *top, cgroup_visitor *visit, void *data, struct error *err);

/* Removes all that is below `top`, children first. */
int descendants_remove(const char *top, struct error *err);
