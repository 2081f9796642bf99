/* A container's counters, as the "data" of runc's `events`. */
#pragma once

#include "cgroup/cgroup.h"

/* Writes one object. What the host does not count is left out, or is 0 where runc always has it. */
void cgroup_put_stats(struct json_writer *out, const char *key, const struct cgroup *cgroup);
