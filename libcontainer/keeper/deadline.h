/*
 * How a deadline holds, whatever happens to the keeper:
 *
 *     it is stopped   a timer of the kernel's sends it SIGCONT at the deadline
 *     it is killed    as pid 1 of a namespace around the container's, it takes the container with
 *                     it. Where it cannot be that, a deputy waits for its end and ends the
 *                     container, and the keeper does the same at the deputy's.
 */
#pragma once

#include "keeper/charge.h"
#include "keeper/tally.h"

/* Has this process woken at that moment, and again and again after it. It must take SIGCONT. */
int deadline_set_alarm(uint64_t deadline, struct error *err);

/* Returns the deputy's pidfd. It does nothing where the tally has an end by then. */
int deadline_appoint_deputy(const struct charge *charge, const struct tally *tally, int init,
			    struct error *err);

/* The cgroup directories that deadline_end_container() works in. */
struct strings deadline_directories(struct arena *arena, const struct cgroup *cgroup);

/* Sends SIGKILL to all of the container, and sees to it that nothing holds up its dying. */
void deadline_end_container(const struct charge *charge, int init);
