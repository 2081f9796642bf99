/*
 * A job's way from its submission to its result. The store is the only record of the queue, so a
 * commit that fails is handled as a crash is: what had begun is interrupted, and the rest goes on.
 *
 * This is the core that any protocol calls. queue.c takes jobs in, starts them and commits;
 * reports.c takes what their workers say.
 */
#pragma once

#include "serve/queue/metrics.h"
#include "serve/queue/pool.h"
#include "serve/queue/request.h"
#include "serve/store/retention.h"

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
	struct retention retention;
	struct pool pool;
	struct metrics metrics;
	enum queue_phase phase;
	bool broken;			/* the store has failed, and is not recovered yet */
	bool untidy;			/* retention_tidy() may have work */
	bool removing;			/* what queue_remove() took may still be in the files */
	char turn[ORDER_LABEL_MAX + 1]; /* the client that was served last */

	/* Called when a job ends or goes back into the queue, and before that is committed. */
	void (*on_change)(void *context, int64_t job);
	void *context;
};

/* Opens the store, and marks what a crash has cut short. The members before `store` must be set. */
int queue_open(struct arena *arena, struct queue *queue, const char *directory, struct error *err);

enum health queue_health(struct queue *queue);

/* Whether it takes a request of that size from that client. If not, says why. Changes nothing. */
bool queue_admits(struct queue *queue, const char *client, size_t size, enum refusal *refusal);

/* Queues a request, whose text is `body`. The job is there to stay after queue_advance(). */
void queue_submit(struct queue *queue, const char *client, const struct request *request,
		  struct bytes body, bool promised, struct stored_job *job);

/* For a job that has not ended. One that runs ends later, and may yet finish by itself. */
void queue_cancel(struct queue *queue, const struct stored_job *job);

/* For a job that has ended. It is gone from the store's files once `removing` is false. */
void queue_remove(struct queue *queue, const struct stored_job *job);

/* Ends a job that has not ended, and takes it from its slot. `result` and `error` may be NULL. */
void queue_end_job(struct queue *queue, const struct stored_job *job, enum job_status status,
		   const char *result, const char *error);

/*
 * The slot's worker has failed. If that is the host's fault, its job goes back into the queue, and
 * the language's jobs wait until a worker is ready again. Otherwise the job is interrupted.
 */
void queue_fail_slot(struct queue *queue, struct slot *slot, enum fault fault, const char *reason);

/* Tidies the store, gives free workers their jobs, commits, and only then starts those jobs. */
void queue_advance(struct queue *queue);

/* Once a second: has results expire, and tries to mend a broken store. */
void queue_tick(struct queue *queue);

void queue_stop(struct queue *queue);

/* Whether no job runs, and none will. */
bool queue_is_idle(struct queue *queue);
