/* Where and when a process runs: CPUs, memory nodes, I/O priority and the scheduler. */
#pragma once

#include "confine/confine.h"

/* execCPUAffinity.initial, which holds until the process is in its cgroup. */
int scheduling_set_initial_affinity(const struct confine_request *request, struct error *err);
