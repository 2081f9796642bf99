/*
 * The files that every workspace of the service sees in INSIDE_DIRECTORY. They are compiled into
 * the program, and written to STATE/inside. Since workspaces have that directory bound, one that an
 * earlier version of the service made has this version's files too.
 */
#pragma once

#include "base/arena.h"

/* Returns the directory's path, and first writes it if it is not whole. `state` is absolute. */
const char *furnishing_prepare(struct arena *arena, const char *state, struct error *err);

/* At the service's start: writes it again, unless no workspace has ever needed it. */
int furnishing_renew(const char *state, struct error *err);
