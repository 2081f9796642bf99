/*
 * The executions whose programs still run. Each has a link that names its watcher and its deadline,
 * from before its sub-cgroup is made until its result is known. A sub-cgroup without one holds what
 * was left in the background.
 */
#pragma once

#include <poll.h>

#include "workspace/opened.h"

/* Returns the name of a new execution of the caller's. The workspace must be locked. */
const char *roster_enter(struct workspace *workspace, uint64_t deadline, struct error *err);

void roster_leave(struct workspace *workspace, const char *name);

struct roster {
	LIST_OF(int); /* a pidfd of each execution's watcher */
	uint64_t next_deadline;
};

/*
 * Kills the executions that are past their deadlines or have lost their watchers, and removes empty
 * sub-cgroups. The descriptors are the caller's to close.
 */
struct roster roster_review(struct arena *arena, struct workspace *workspace);
