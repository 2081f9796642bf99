/* The front's hold on the workers: the warm ones of each language, and those that have a job. */
#pragma once

#include <poll.h>

#include "serve/common/protocol.h"
#include "serve/store/job_store.h"

enum slot_state {
	SLOT_FREE,
	SLOT_WANTED,   /* the master has yet to be asked */
	SLOT_ASKED,    /* ...and to answer */
	SLOT_BUILDING, /* the worker builds its sandbox */
	SLOT_READY,
	SLOT_RUNNING,
	SLOT_DONE, /* held until pool_tend(), so that its tear-down comes after the answer */
};

struct slot {
	enum slot_state state;
	size_t language;
	bool cold;
	int channel, order_file;
	struct stored_job job;	   /* its number is 0 while it has none */
	enum job_status killed_as; /* what the job becomes if pool_kill() is in time */
	uint64_t received;	   /* of its result */
	uint64_t stalled_since;	   /* 0 unless its result waits for room in the store */
};

struct language_pool {
	enum fault fault; /* lasts until one of its workers is ready */
	struct error cause;
	uint64_t paused_to; /* no worker is tried until then */
};

struct pool {
	LIST_OF(struct slot);
	const struct service_config *config;
	const struct languages *languages;
	int master;
	uint64_t refill_at; /* NO_DEADLINE while the pool is full */
	struct language_pool *of_language;
};

void pool_init(struct arena *arena, struct pool *pool, const struct service_config *config,
	       const struct languages *languages, int master);

/* Gives the job the best slot there is: ready, being built, or new. NULL when all are taken. */
struct slot *pool_assign(struct pool *pool, size_t language, const struct stored_job *job);

/* The slot that has the job, or NULL. */
struct slot *pool_find(struct pool *pool, int64_t job);

/* Hands a ready slot its order. Fails with -1 and errno. */
int pool_start(struct slot *slot, const struct text *order);

/* Has a running slot's job killed. Its result still comes. */
void pool_kill(struct slot *slot, enum job_status as);

/* Takes the job from the slot. Its worker is let go, unless it is warm and never saw the job. */
void pool_release(struct pool *pool, struct slot *slot);

/*
 * Notes that the host cannot run the language's jobs, and lets its warm workers go. From then on
 * one is tried each second, whatever --pool is. Returns whether the fault is news.
 */
bool pool_fault(struct pool *pool, size_t language, enum fault fault, const char *cause);

/* Takes a worker's READY, and its file. Returns whether that has ended a fault. */
bool pool_ready(struct pool *pool, struct slot *slot, int order_file);

/* Takes the master's WORKER. Returns the slot if no worker came, else NULL. */
struct slot *pool_adopt(struct pool *pool, struct delivery *delivery);

/* Hangs up on the workers that are done, and asks for the missing ones. `refill` keeps it warm. */
void pool_tend(struct pool *pool, bool refill);

/* Slots that have a job, and a language's warm sandboxes that wait for one. */
size_t pool_count_busy(const struct pool *pool);
size_t pool_count_ready(const struct pool *pool, size_t language);
