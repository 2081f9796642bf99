/*
 * Snapshots of a workspace's files, and forks; see core.h. A snapshot counts against its client's
 * quota until it is removed and nothing stands on it any more.
 */
#pragma once

#include "serve/core/core.h"

#define FORKS_MAX 100

/* Returns its id. `name` may be NULL; one that is in use now stands for the new snapshot. */
const char *snapshot_take(struct arena *arena, struct tenancy *tenancy, const char *name,
			  struct error *err);

/* By id or name. */
int snapshot_discard(struct core *core, const char *client, const char *name, struct error *err);

/* Told of each fork, or with NULL of why it failed. It must not wait. */
typedef void fork_reporter(void *context, const struct tenancy *fork, const struct error *err);

/* Makes workspaces with the files, variables, metadata and hosts that this one has now. */
int tenancy_fork(struct tenancy *tenancy, uint32_t count, uint64_t timeout_ms,
		 fork_reporter *report, void *context, struct error *err);

/* After core_load(): removes the snapshots of forks that a crash has cut short. */
void snapshots_tidy(struct core *core);
