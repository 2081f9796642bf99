/* How the child comes to be. Only this folder includes it. */
#pragma once

#include "launch/order.h"

/*
 * Clones the process, through a short-lived one where namespaces must be joined first. Returns the
 * pid of the caller's child; *indirect says that it is the short-lived one, which sends SPAWNED.
 */
pid_t child_spawn(const struct launch *launch, struct cgroup_entry *entry, const int channel[2],
		  bool *indirect, struct error *err);
