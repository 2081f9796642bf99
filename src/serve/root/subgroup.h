/*
 * On cgroup v2 a sandbox's cgroup is made beside its creator's. Where the service has a cgroup to
 * itself, as in a systemd unit or a pod, it moves one level down, so that its sandboxes lie inside
 * that cgroup: they count against its limits, and end with it.
 */
#pragma once

#include "base/error.h"

/* Call it before the first fork. Does nothing on v1, or in a cgroup with other processes. */
int subgroup_enter(struct error *err);

/* The same for a cgroup that is set aside for workspaces, in each hierarchy that has it. */
int subgroup_enter_other(const char *path, struct error *err);
