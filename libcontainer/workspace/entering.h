/* How every call that changes or uses a workspace begins. */
#pragma once

#include "workspace/opened.h"

enum need {
	NEED_AS_IT_IS,
	NEED_AWAKE,   /* which counts as use */
	NEED_RUNNING, /* the same, but one that is paused is the error WORKSPACE_IS_PAUSED */
};

/* Returns it locked, with its record, after clearing what a killed process has left. */
struct workspace *workspace_enter(const struct workspaces *all, const char *id, enum need need,
				  struct error *err);

/* That clearing alone, for a locked workspace with its record. Returns 1 if it is awake, else 0. */
int workspace_mend(struct workspace *workspace, struct error *err);

/* For one that is awake: starts the holder, the proxy and the steward that it needs and lacks. */
int workspace_staff(struct workspace *workspace, struct error *err);

/* The network namespace of one that is awake. */
int workspace_open_network(struct workspace *workspace, struct error *err);
