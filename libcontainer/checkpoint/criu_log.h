/* The few lines, among the thousands that CRIU writes, that tell why it failed. */
#pragma once

#include "base/arena.h"

/*
 * The last errors in the log, on one line. Where that has none, or `path` is NULL, the last of what
 * CRIU printed into the file `output`. May be "".
 */
const char *criu_log_quote(struct arena *arena, const char *path, int output) NEVER_NULL;
