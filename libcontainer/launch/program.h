/* The program that a process runs, looked up inside the container and as its final user. */
#pragma once

#include "spec/process.h"

/* One entry for each name, the last one given; HOME comes from /etc/passwd where it is unset. */
struct strings program_environment(struct arena *arena, const struct process *process);

/* The file to execute. The errors are those that engines turn into the statuses 126 and 127. */
const char *program_find(struct arena *arena, const struct process *process, struct error *err);
