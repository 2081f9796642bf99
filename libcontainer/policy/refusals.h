/* All of a config's refusals together: one message for its engine, and one piece of advice. */
#pragma once

#include "policy/policy.h"

/*
 * Adds the advice of every refusal. False where following it would not do, since one of them has
 * none: a privileged container, or an annotation to correct.
 */
bool refusals_advice(struct arena *arena, const struct changes *changes, struct advice *advice);

/* One line that fits in an error. Where there is too much to say, the ways out give way first. */
const char *refusals_message(struct arena *arena, const struct policy *policy,
			     const struct changes *changes, bool is_jobs) NEVER_NULL;
