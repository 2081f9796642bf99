/* The operations of inside.h that have a file of their own. `path` is absolute. */
#pragma once

#include "base/arena.h"

typedef int inside_operation(const char *path, char *const *more, struct error *err);

inside_operation inside_move, inside_write, inside_watch;

/* With its parents, unless it is there. */
int inside_make_directories(const char *path, struct error *err);

int inside_add_user(const char *name, struct error *err);
