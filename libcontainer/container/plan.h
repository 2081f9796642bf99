/*
 * All that is decided about a container before the first side effect. `create`, `explain`, a job
 * and `check` share it, so they refuse the same things. For this folder alone.
 */
#pragma once

#include "confine/confine.h"
#include "container/remap.h"
#include "launch/namespaces.h"
#include "launch/stand_in.h"

struct plan {
	/* The caller's to fill. */
	const struct container_request *request;
	bool for_building; /* else it is only explained */

	const struct process *process; /* the config's, or one that runs nothing */
	struct rootfs_plan rootfs;
	bool may_bind_own_view; /* such as /proc/self/ns/net, which depends on who opens it */
	struct cgroup_request cgroup;
	struct remap_plan remap;
	struct namespaces namespaces;
	struct confinement *confinement;
	struct stand_in *stand_in; /* for another kernel; `process` is then the stand-in's */
	int proc;
};

#define PLAN_FOR(wanted, building)                                                                 \
	((struct plan){.request = (wanted),                                                        \
		       .for_building = (building),                                                 \
		       .rootfs.adopting_namespace = -1,                                            \
		       .namespaces = NAMESPACES_NONE,                                              \
		       .proc = -1})

void plan_close(struct plan *plan);

#define AUTO_PLAN __attribute__((cleanup(plan_close)))

/*
 * Hardens the request, plans it, and fills in the container's summary and blueprint. Changes
 * nothing on the host. After a failure the blueprint still has the policy's changes and refusals so
 * far.
 */
int plan_make(struct container *container, struct plan *plan, struct error *err);
