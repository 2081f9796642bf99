/*
 * Only the host's root can load the traffic filter. For another caller, the policy holds where
 * there is nothing to filter. Engines connect a network as late as between `create` and `start`, so
 * that is checked just before the program runs, and from then on by the keeper.
 */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

/* Opens the table of the interfaces in the process's network namespace. */
int empty_network_open(struct arena *arena, pid_t pid, struct error *err);

/* Fails with EPERM if that table now has an interface beside loopback. */
int empty_network_recheck(struct arena *arena, int table, struct error *err);

/* Both in one. */
int empty_network_check(struct arena *arena, pid_t pid, struct error *err);
