/* The little that a runtime does to a network namespace. */
#pragma once

#include "spec/spec.h"

/* In the caller's namespace. */
int network_raise_link(const char *name, struct error *err);

/* A descriptor of a new namespace whose loopback is up. The caller stays in its own. */
int network_make(int proc, struct error *err);

/*
 * Moves the host's devices into the namespace of the process `pidfd`, renames them, gives them
 * back their permanent global addresses, and sets them up.
 */
int network_move_devices(const struct net_devices *devices, pid_t pid, int pidfd,
			 struct error *err);
