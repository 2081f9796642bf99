/*
 * Looking at a container's files in a process of its own. They may lie on a server that never
 * answers, or be made to take long, and neither may cost the other containers their report.
 */
#pragma once

#include "json/schema.h"

#define APART_SECONDS 10

struct apart_task {
	/* Runs in the child, and fills `result` there. */
	int (*run)(struct arena *arena, const void *context, void *result, struct error *err);
	const void *context;
	const struct json_type *type; /* of the result */
};

/* Gives the caller the task's result or its error. Past the time, the error is ETIMEDOUT. */
int apart_run(struct arena *arena, const struct apart_task *task, void *result, struct error *err);
