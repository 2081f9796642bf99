/*
 * Queues of fibers, each for the thing that a name stands for. Unlike with a fiber_lock, a wait
 * ends at a deadline or when its client goes, and nothing is kept for a queue that is empty.
 */
#pragma once

#include <sys/queue.h>

#include "serve/fibers/fiber.h"

/* All zeroes is in no queue: "AUTO_TURN struct turn turn = {0};". */
struct turn {
	TAILQ_ENTRY(turn) link;
	struct fiber *fiber;
	const void *scope; /* with the name, tells which queue it is in */
	const char *name;
};

/* Joins the queue. An urgent one goes right behind the fiber that has the turn. */
void turn_ask(struct turn *turn, const void *scope, const char *name, bool urgent);

/* Returns 1 with the turn, 0 at the deadline, or -1 with ECANCELED. */
int turn_await(struct turn *turn, uint64_t deadline, struct error *err);

void turn_leave(struct turn *turn);
#define AUTO_TURN __attribute__((cleanup(turn_leave)))
