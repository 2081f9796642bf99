/* What a tool's process does between its birth and its program. For image/tool.c alone. */
#pragma once

#include "confine/confine.h"
#include "image/tool.h"

struct tool_child {
	const struct tool *tool;
	struct confinement *confinement;
	int parent; /* a pidfd */
	int output, errors;
};

/* In the parent. Fills `confinement`. */
int tool_child_plan(struct tool_child *child, struct error *err);

/* In new mount and pid namespaces, with every capability over them. Returns only on failure. */
int tool_child_run(const struct tool_child *child, struct error *err);
