/* Workspaces and snapshots as E2B's control API shows them. */
#pragma once

#include "serve/e2b/calls.h"

/* With its tokens, as create and connect give it. */
void describe_sandbox(struct json_writer *json, const char *key, const struct e2b_call *call,
		      const struct tenancy *tenancy);

/* With its state, times and limits. A list has no token and no network. */
void describe_details(struct json_writer *json, const struct e2b_call *call,
		      const struct tenancy *tenancy, bool in_list);

void describe_sample(struct json_writer *json, const struct tenancy *tenancy,
		     const struct usage_sample *sample);

/* `name` may be NULL. */
void describe_snapshot(struct json_writer *json, const char *id, const char *name);
