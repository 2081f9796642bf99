/* The launched process's side, from its birth to the exec. Only this folder includes it. */
#pragma once

#include "launch/order.h"

/* Runs the steps of the first process or of a later one, and then the program. */
_Noreturn void child_run(const struct launch *launch, const struct cgroup_entry *entry, int channel,
			 bool indirect);
