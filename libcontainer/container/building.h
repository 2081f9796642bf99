/* What `restore` shares with `create` and `start`. For this folder alone. */
#pragma once

#include "container/plan.h"

/* Where a container that gets its processes from elsewhere leaves the way of `create`. */
struct detour {
	void *context;

	/* Before the first side effect. It may change what the first process is launched with. */
	int (*planned)(void *context, struct container *container, struct plan *plan,
		       struct error *err);

	/* When that process is ready. It puts another in container->init, and commits. */
	int (*populate)(void *context, struct container *container, struct plan *plan,
			struct error *err);

	const int *enclosure; /* as in struct launch; filled in by then */
};

/* As container_create(), which has no `detour`. */
int building_run(struct runtime *runtime, const struct container_request *request,
		 struct detour *detour, struct container *container, struct error *err);

/* Gives container->init to the keeper, records it, and tells the caller of it. */
int building_commit(struct container *container, const struct plan *plan, struct error *err);

/* The last steps before the workload runs: checks, the audit line and the deadline's clock. */
int building_prepare_start(struct container *container, struct error *err);
