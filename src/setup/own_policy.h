/* `setup --policy`: checking a policy, and planning the file and the links that name it. */
#pragma once

#include "setup/setup.h"

struct own_policy {
	const char *given; /* a policy's name, a file, or "-" for stdin */
	const char *name;  /* by default the file's, without ".json" */
	const char *bindir;
	bool needs_shim_link; /* for `ctr --runtime io.containerd.redoubt-NAME.v2` */
};

/* Fills in the name, and fails for one that no engine would take. Reads nothing. */
int own_policy_name(struct arena *arena, struct own_policy *policy, struct error *err);

/*
 * Plans all that is missing, and adds the runtime to those to register. It fails unless the policy
 * will load once it is installed, and so will each other one that loads now.
 */
int own_policy_plan(struct engine_setup *setup, const struct own_policy *policy, struct error *err);
