/*
 * Whose cgroup a directory is. Two containers can be given one path: by their configs, or by the
 * same id under two state roots. So the main directory carries its container's claim, in an
 * extended attribute, from before the first process enters; and nothing is signalled, changed or
 * removed under another's claim.
 */
#pragma once

#include "cgroup/cgroup.h"

enum claim_state {
	CLAIM_NONE, /* no directory, or no claim: none of our processes has been in it */
	CLAIM_OURS,
	CLAIM_OTHER,
};

/* A new claim, which names the calling process and this moment. */
const char *claim_new(struct arena *arena);

/* An enum claim_state, or -1. */
int claim_check(const struct cgroup *cgroup, struct error *err);

/*
 * A container is killed with all below its cgroup, so this refuses a path below a claim. It ends
 * where it meets `caller`, the caller's own cgroup: a nested engine's containers are its host's.
 */
int claim_check_ancestors(struct arena *arena, const struct cgroup *cgroup, const char *caller,
			  struct error *err);

/* Claims the main directory. The error is EEXIST when it has a claim already. */
int claim_stake(const struct cgroup *cgroup, struct error *err);

/* Whether the process that made the present claim still runs, and so may be about to use it. */
bool claim_maker_lives(const struct cgroup *cgroup);

/* Fails unless the claim is ours, or the container has no cgroup to claim. */
int claim_require(const struct cgroup *cgroup, struct error *err);
