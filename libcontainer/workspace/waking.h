/* Gives a workspace that has none its container, with the files that were saved. */
#pragma once

#include "workspace/opened.h"

/*
 * For a locked workspace with its record. `path` is its directory. It has no steward and no proxy
 * yet. After a failure, call life_put_away().
 */
int workspace_wake(struct workspace *workspace, const char *path, struct error *err);
