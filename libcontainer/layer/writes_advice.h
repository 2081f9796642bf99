/* What a policy with a read-only root must open, so that the same writes succeed under it. */
#pragma once

#include "layer/writes.h"
#include "policy/advice.h"

/*
 * The fewest directories that must be writable beside the scratch space of `base`, sorted, each
 * with the sum of what was written below it. It is "/" alone where no less will do. One that
 * `is_new` is not in the image, and scratch space makes it before the workload can. The
 * moves are those that still cross from one mount to another, and so give EXDEV.
 */
struct writes writes_needed(struct arena *arena, const struct writes *writes,
			    const struct policy *base);

/* Adds the places and moves of `more`. */
void writes_merge(struct arena *arena, struct writes *writes, const struct writes *more);

/* Adds those directories to the advice, or for "/" a writable root. */
void writes_advise_paths(struct arena *arena, const struct writes *writes,
			 const struct policy *base, struct advice *advice);

/* Adds a larger scratch.size, where the writes need one. */
void writes_advise_size(struct arena *arena, const struct writes *writes, const struct policy *base,
			struct advice *advice);

/* Both. */
void writes_advise(struct arena *arena, const struct writes *writes, const struct policy *base,
		   struct advice *advice);

/* Such as "settings and data". */
const char *written_describe(struct arena *arena, const struct written *place) NEVER_NULL;

/* Whether an image keeps its programs or settings there. */
bool written_is_systems(const struct written *place);
