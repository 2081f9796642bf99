/* The processes of a cgroup: listing and ending them. None of this checks the claim. */
#pragma once

#include "cgroup/cgroup.h"

/* The processes in a directory and below it, sorted. One that is gone has none. */
int members_list(struct arena *arena, const char *directory, struct ids *pids, struct error *err);

/* Signals them once, and returns their count. Waits for their end, unless `deadline` is 0. */
int members_signal(const char *directory, int signal, uint64_t deadline, struct error *err);

/* Sends SIGKILL to the whole cgroup, and thaws all of it. */
int members_kill(const struct cgroup *cgroup, struct error *err);
