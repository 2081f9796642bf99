/* The guards that are the same on every host. docs/binds.md explains them. */
#pragma once

#include "policy/guards.h"

#define GUARD_SECRET (GUARD_WHOLE | GUARD_INSIDE)

/*
 * Ends with a NULL name. Each path is looked up, so it is still guarded if it was moved behind a
 * link or a mount. A part costs a start nothing, but is known only by its name.
 */
extern const struct guard guarded_paths[];

extern const struct named_value home_parts[], engine_parts[];
