/* Paths as text. Nothing here looks at a file system, so none of it knows of symbolic links. */
#pragma once

#include "base/arena.h"

/* `path` made absolute against `base`, itself absolute, with no ".", ".." or spare slash. */
const char *path_absolute(struct arena *arena, const char *base, const char *path) NEVER_NULL;

/* For clean absolute paths: the rest of `path` below `top`, "" at `top` itself, else NULL. */
const char *path_below(const char *path, const char *top);

/* What follows the last slash. */
const char *path_name(const char *path) NEVER_NULL;

/* What precedes the last slash: "/" for "/a", and "." where there is no slash. */
const char *path_parent(struct arena *arena, const char *path) NEVER_NULL;
