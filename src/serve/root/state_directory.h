/*
 * The state directory:
 *
 *     lock      held while the service runs
 *     store/    the front's own, and its root. The root side never reads what is in it.
 */
#pragma once

#include "base/arena.h"

struct state_directory {
	int directory;
	int lock;
	const char *store; /* the path */
};

/* Makes what is missing, and takes the lock. It waits a moment for a service that is dying. */
int state_directory_open(struct arena *arena, const char *path, struct state_directory *state,
			 struct error *err);
