/*
 * Fibers: functions that seem to block, run by turns in the front's one thread. A request that
 * takes many steps is then written from top to bottom, and holds up no other while it waits.
 *
 * A fiber gives up its turn only in the functions that say that they wait. Between two of those
 * nothing else runs, so shared data needs no lock; across one, anything may have changed.
 */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct fiber;

int fibers_init(struct error *err);

/* Call fibers_run() when this descriptor is readable, and at this deadline. */
int fibers_descriptor(void);
uint64_t fibers_deadline(void);
void fibers_run(void);

/* Runs the function up to its first wait. The fiber is freed when it returns. */
void fiber_start(void (*run)(void *argument), void *argument);

struct fiber *fiber_self(void);

/*
 * Waits for an event on one of the descriptors, which no other fiber may be waiting for, or for
 * fiber_wake(). Returns false at the deadline. It does not say what happened: try again, and see.
 */
bool fiber_await(const struct pollfd *events, size_t count, uint64_t deadline);

/* Waits until the others have had a turn. */
void fiber_yield(void);

void fiber_wake(struct fiber *fiber);

/* Wakes it, and tells it that nobody wants its result. What it does about that is up to it. */
void fiber_cancel(struct fiber *fiber);
bool fiber_is_cancelled(void);

/* Keeps other fibers out across waits. All zeroes is a free one. */
struct fiber_lock {
	struct fiber *holder, *last;
};

/* Waits for its turn, cancelled or not: "AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&l);". */
struct fiber_lock *fiber_lock(struct fiber_lock *lock);
void fiber_unlock(struct fiber_lock **held);
#define AUTO_UNLOCK __attribute__((cleanup(fiber_unlock), unused))
