/* Destroying workspaces, and the layers that nothing stands on any more. */
#pragma once

#include "workspace/opened.h"

/* How the names of pending directories begin that are no workspace's. */
#define PENDING_LAYERS "layers-"

/*
 * Destroys a locked pending directory, with all that is left of the workspace that it may be. With
 * `frees_layers`, it first takes in the layers that no record names.
 */
int tidy_pending(const struct workspaces *all, const char *name, int dir, bool frees_layers,
		 struct error *err);

/* Does that to each pending directory whose maker was killed. What fails is a warning. */
void tidy_leftovers(const struct workspaces *all);
