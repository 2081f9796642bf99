/* A file that a helper makes or copies in memory must count against its container's limit. */
#pragma once

#include "cgroup/cgroup.h"

/*
 * As fork(), but the child is in the memory cgroup of the thread `pid` in the procfs `proc`, which
 * is the container's directory `memory` or lies below it. It stays in ours where `memory` is NULL,
 * and where a caller without root may not move it.
 */
pid_t fork_at_expense(const struct cgroup_directory *memory, int proc, pid_t pid);
