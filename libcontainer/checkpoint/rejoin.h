/* What a launch gives a first process from outside, and CRIU does not give a restored one. */
#pragma once

#include "checkpoint/subject.h"
#include "launch/hooks.h"

/* Takes all that out of the config that the mould is launched with. */
void rejoin_defer(struct arena *arena, struct spec *spec);

/* Our number for the container's process that has the number `pid` in its keeper's namespace. */
pid_t rejoin_find_enclosed(const struct subject *subject, pid_t pid, struct error *err);

/*
 * Once the namespaces of the subject, now the restored process, exist: its links, the runtime's
 * hooks and the network's sysctls.
 */
int rejoin_network(const struct subject *subject, const struct oci_state *state, int proc,
		   struct error *err);

/* Last, before it runs: checks its id maps, and forbids new namespaces again. */
int rejoin_confine(const struct subject *subject, int proc, struct error *err);
