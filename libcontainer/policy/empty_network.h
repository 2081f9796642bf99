/*
 * Only the host's root can load the traffic filter. For another caller, the policy holds where
 * there is nothing to filter. Engines connect a network as late as between `create` and `start`, so
 * that is checked just before the program runs.
 */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

/* Fails with EPERM if the process's network namespace has an interface beside loopback. */
int empty_network_check(struct arena *arena, pid_t pid, struct error *err);
