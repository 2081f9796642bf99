/* Finding a container by its name or the start of its id: under any --root, or in the history. */
#pragma once

#include "commands/command.h"
#include "container/outcome.h"

/* Every run that is known of the one container, oldest first. With --root, only those under it. */
int runs_find(struct invocation *call, const char *prefix, struct outcomes *runs,
	      struct error *err);

/* The runs of all containers, oldest first. One whose record cannot be read is left out. */
int runs_find_all(struct invocation *call, struct outcomes *runs, struct error *err);

/* For two of what runs_find() gave: whether an engine ran one container twice, under one policy. */
bool run_is_restart_of(const struct outcome *run, const struct outcome *earlier);
