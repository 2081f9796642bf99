/*
 * The state directory:
 *
 *     lock      held while the service runs
 *     store/    the front's own, and its root. The root side never reads what is in it.
 */
#pragma once

#include "base/arena.h"

struct state {
	int directory;
	int lock;
	const char *store; /* the path */
};

/* Makes what is missing, and takes the lock. It waits a moment for a service that is dying. */
int state_open(struct arena *arena, const char *path, struct state *state, struct error *err);
