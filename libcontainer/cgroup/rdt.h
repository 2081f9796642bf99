/* "linux.intelRdt": the container's groups in the resctrl file system. */
#pragma once

#include "cgroup/cgroup.h"

/* Where resctrl is mounted. */
const char *rdt_root(struct host *host, struct error *err);

/* Refuses a class that is missing and not described, or that is there and described otherwise. */
int rdt_plan(struct arena *arena, const char *root, const char *id, const struct intel_rdt *config,
	     struct rdt_groups *groups, struct error *err);

/* These do nothing for a container without groups. */
int rdt_create(struct arena *arena, const struct rdt_groups *groups, const struct intel_rdt *config,
	       struct error *err);
int rdt_destroy(const struct rdt_groups *groups, struct error *err);

/* Changes the lines of the schemata that `update` has. The container must have groups. */
int rdt_update(struct arena *arena, const struct rdt_groups *groups, const struct intel_rdt *update,
	       struct error *err);
