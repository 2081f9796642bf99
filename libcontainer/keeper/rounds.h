/*
 * What the keeper looks after from time to time, since the kernel tells of none of it:
 *
 *     room      an anonymous volume must leave its disk some; see room.h
 *     twins     the engine's files and the container's copies stay alike; see twins.h
 *     network   one that cannot be filtered stays empty; see policy/empty_network.h
 *
 * All zeroes has nothing to do.
 */
#pragma once

#include "keeper/aside.h"
#include "keeper/room.h"
#include "keeper/tally.h"
#include "keeper/twins.h"

struct watched_disk {
	dev_t device;
	struct room *room;
	uint64_t due;
};

struct rounds {
	struct {
		LIST_OF(struct watched_disk);
	} disks;
	struct {
		LIST_OF(struct twin);
	} twins;
	uint64_t twins_due;
	int interfaces;	      /* the network's table, if there is a time for it */
	uint64_t network_due; /* or 0 */

	/* What the keeper must keep for them. */
	uint64_t capabilities;
	struct file_grants files;
};

/* `root` is the container's. Nothing of `spec` is kept. */
int rounds_add_twins(struct arena *arena, struct rounds *rounds, const struct spec *spec, int root,
		     struct error *err);

/* The others. `init` is a pidfd. */
int rounds_add_bounds(struct arena *arena, struct rounds *rounds, const struct spec *spec,
		      const struct hardening *hardening, int init, struct error *err);

/* When rounds_make() next has work; NO_DEADLINE for never. */
uint64_t rounds_due(const struct rounds *rounds);

/* Does what is due, and returns by `deadline`. Any but ENDED_BY_ITSELF means: end the container. */
enum ended_by rounds_make(struct rounds *rounds, bool started, uint64_t deadline);

/* Brings the twins up to date now, as before another process looks at them. */
void rounds_reconcile(struct rounds *rounds);

/* The same for the last time. It then holds none of the container's mounts. */
void rounds_finish(struct rounds *rounds);
