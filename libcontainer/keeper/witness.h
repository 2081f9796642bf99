/* What only a process beside a container can learn of it, since the kernel forgets it at the end.
 */
#pragma once

#include "cgroup/usage.h"

/* The file systems of a container's scratch space, which these descriptors keep alive. */
struct scratch_watch {
	int mounts[2]; /* -1 where there is none */
};

#define SCRATCH_WATCH_NONE ((struct scratch_watch){{-1, -1}})

struct scratch_watch witness_scratch(const struct hardening *hardening, int root);

/* FULL_OF_* of keeper/tally.h, as it is now. */
uint32_t witness_fullness(const struct scratch_watch *watch);

/* The files in which a v2 cgroup counts, kept open. A descriptor is -1 where there is none. */
struct usage_watch {
	int files[5];
};

#define USAGE_WATCH_NONE ((struct usage_watch){{-1, -1, -1, -1, -1}})

/* Returns a descriptor that has input whenever a limit has been reached, or -1. */
int witness_cgroup(const struct cgroup *cgroup, struct usage_watch *watch);

/* Renews the figures that can still be read, and returns whether there are any. */
bool witness_usage(const struct usage_watch *watch, struct cgroup_usage *usage);

/*
 * The wait status of another's child that has ended, or -1. Linux 6.15 tells it once that child is
 * reaped, which this awaits for a second, or until there is input on `impatient`.
 */
int witness_wait_status(int pidfd, int impatient);
