/* Loading a policy as it will be once it is installed, in a copy of the policies' directory. */
#pragma once

#include "policy/policy.h"
#include "setup/setup.h"

struct policy_candidate {
	const char *name;
	const char *text;   /* NULL for a policy that is built in, or installed already */
	const char *origin; /* what errors call the text */
};

/* Fails with the first mistake. What is allowed but unwise goes into the setup's notes. */
int policy_trial_run(struct engine_setup *setup, const struct policy_candidate *candidate,
		     struct error *err);
