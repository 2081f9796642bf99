/*
 * A workload that `learn` refuses is run under a policy that extends `learn`, and makes the
 * exceptions. Those must go on into the policy that is suggested for it.
 */
#pragma once

#include "policy/policy.h"

/* Adds each setting in which `policy` differs from the built-in `learn`. */
int inherited_advice(struct arena *arena, const struct policy *policy, struct advice *advice,
		     struct error *err);
