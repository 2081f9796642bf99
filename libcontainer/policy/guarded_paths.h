/* The guards that are the same on every host. docs/binds.md explains them. */
#pragma once

#include "policy/guards.h"

#define GUARD_SECRET (GUARD_WHOLE | GUARD_INSIDE)

/* Ends with a NULL name. What lies below a path follows it. */
extern const struct guard guarded_paths[];

extern const struct named_value home_parts[], engine_parts[];
