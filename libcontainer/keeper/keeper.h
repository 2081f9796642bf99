/*
 * The keeper: one small process beside each container that needs one. It holds the deadline (see
 * deadline.h), answers the calls that the filter refers to it, and keeps a tally that outlasts it.
 * It ends when the container's first process does. This is the side of the commands that use it.
 *
 *     keeper_spawn() -> (the launch) -> keeper_adopt() -> keeper_start() -> keeper_await_end()
 */
#pragma once

#include "keeper/charge.h"
#include "keeper/tally.h"

/* A command's line to a container's keeper. */
struct keeper {
	int connection; /* or -1 */
	int pidfd;	/* for its parent, until it is reaped; else -1 */
	bool idle;	/* it was spawned here, and has adopted no container */
};

#define KEEPER_NONE ((struct keeper){.connection = -1, .pidfd = -1})

/* Lets go of the line; a keeper that has adopted its container stays. */
void keeper_close(struct keeper *keeper);

/* Forks it. With charge->encloses, keeper->pidfd then names the pid namespace to launch in. */
int keeper_spawn(const struct charge *charge, struct keeper *keeper, struct error *err);

/*
 * With the container's lock: forks one in place of a keeper that has died, which goes on with its
 * tally. `charge` has a ward. It does nothing where that keeper saw the container end.
 */
int keeper_replace(const struct charge *charge, struct keeper *keeper, struct error *err);

/* Gives it the container by init's pidfd. `root` is for set-id modes and scratch space, or -1. */
int keeper_adopt(struct keeper *keeper, int init, int root, struct error *err);

/*
 * Opens the line, unless it is open, from the container's directory. Returns 1, or 0 where the
 * container never had a keeper. The error for one that has ended is ESRCH.
 */
int keeper_connect(struct keeper *keeper, int dir, const char *path, struct error *err);

/*
 * Has it answer the calls that come on a seccomp listener. Unless `counts` is -1, it records their
 * denials there as well, in a file of one struct denials. Both stay the caller's.
 */
int keeper_listen(struct keeper *keeper, int listener, int counts, struct error *err);

/* Has it bring the tally up to date. */
int keeper_look(struct keeper *keeper, struct error *err);

/* Starts its clock. The deadline is that many milliseconds away; 0 is none. */
int keeper_start(struct keeper *keeper, uint64_t milliseconds, struct error *err);

/*
 * Once init has ended, or was never made: returns when the keeper does no more, and kills one that
 * takes too long. Returns as tally_read().
 */
int keeper_await_end(struct keeper *keeper, int dir, const char *path, struct tally *tally,
		     struct error *err);

/* After that: returns when its process has gone too. Not for one that encloses. */
void keeper_await_exit(const struct tally *tally);

/* For its parent, once init has been reaped: an enclosing keeper cannot be reaped before. */
void keeper_reap(struct keeper *keeper);
