/*
 * A job's way from its submission to its result. The store is the only record of the queue, so a
 * commit that fails is handled as a crash is: what had begun is interrupted, and the rest goes on.
 */
#pragma once

#include "serve/queue/metrics.h"
#include "serve/queue/pool.h"
#include "serve/queue/request.h"

enum queue_phase {
	QUEUE_OPEN,
	QUEUE_DRAINING, /* it takes no more jobs, and runs those that it has */
	QUEUE_STOPPED,	/* it has killed the running ones; the queued ones wait for a restart */
};

struct queue {
	const struct service_config *config;
	const struct languages *languages;
	size_t client_count;
	struct job_store *store;
	struct pool pool;
	struct metrics metrics;
	enum queue_phase phase;
	bool broken;			/* the store has failed, and is not recovered yet */
	struct error sandbox_failure;	/* the latest; its code is 0 while there was none */
	char turn[ORDER_LABEL_MAX + 1]; /* the client that was served last */

	/* Called when a job ends, and before that is committed. */
	void (*on_end)(void *context, int64_t job);
	void *context;
};

/* Whether it has a place for a job of that client's. If not, says why. */
bool queue_admits(struct queue *queue, const char *client, enum refusal *refusal);

/* Whether the store can take a request of that size. Evicts old results, unless the waiting
 * requests alone leave no room.
 */
bool queue_make_room(struct queue *queue, size_t size);

/* Queues a request, whose text is `body`. The job is there to stay after queue_advance(). */
void queue_submit(struct queue *queue, const char *client, const struct request *request,
		  struct bytes body, bool promised, struct stored_job *job);

/* Returns whether the job has ended. One that runs ends later, and may yet finish by itself. */
bool queue_cancel(struct queue *queue, const struct stored_job *job);

/* Takes what a slot's worker has said. */
void queue_hear(struct queue *queue, struct slot *slot);

/* Takes the master's WORKER. */
void queue_adopt(struct queue *queue, struct delivery *delivery);

/* Gives free workers their jobs, commits every change, and only then starts those jobs. */
void queue_advance(struct queue *queue);

/* Marks what a crash has cut short, and commits that. */
int queue_recover(struct queue *queue, const char *reason, struct error *err);

/* Once a second: expires results, keeps the store's cap, and mends a broken store. */
void queue_tick(struct queue *queue);

void queue_stop(struct queue *queue);

/* Whether no job runs, and none will. */
bool queue_is_idle(struct queue *queue);
