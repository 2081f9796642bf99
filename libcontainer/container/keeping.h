/* Which containers get a keeper or a courier, and what each command tells them. For this folder
 * alone. */
#pragma once

#include "container/container.h"
#include "keeper/courier.h"

/* Whether it has a use for one beyond the counting of denied calls. */
bool keeping_is_needed(const struct hardening *hardening, const struct confinement *confinement);

/* Before the launch: spawns a keeper that encloses. *enclosure is then as in struct launch. */
int keeping_begin(struct container *container, const struct confinement *confinement,
		  const int **enclosure, struct error *err);

/* During the launch: spawns any other keeper. */
int keeping_appoint(struct container *container, const struct confinement *confinement,
		    struct error *err);

/* Whether the launch must report the container's root. */
bool keeping_wants_root(const struct container *container, const struct confinement *confinement);

/* Once the container's mounts are final: gives the keeper the first process, unless it has it. */
int keeping_entrust(struct container *container, const struct confinement *confinement,
		    struct error *err);

/* After the launch, and before the first process runs: the keeper has it, and its listener. */
int keeping_hand_over(struct container *container, const struct confinement *confinement,
		      struct error *err);

/* Starts the deadline's clock. */
int keeping_start(struct container *container, struct error *err);

/* With the lock, before a later process is launched: replaces a keeper that has died. */
void keeping_renew(struct container *container, const struct confinement *confinement);

/* Before that process runs: the deadline must still be held, and the keeper gets its listener. */
int keeping_admit(struct container *container, const struct workload_options *options,
		  struct workload *workload, struct error *err);

/* Before a launch: points options->stdio at a courier's pipes, where the process needs them. */
int keeping_connect_stdio(struct container *container, const struct process *process,
			  struct courier *courier, struct workload_options *options,
			  struct error *err);

/* The tally so far, of a container that may still run. NULL where there is none. */
const struct tally *keeping_peek(struct container *container);
