#include "serve/queue/queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/log.h"
#include "serve/common/fair_share.h"

enum health queue_health(struct queue *queue)
{
	enum health health = HEALTH_OK;

	if (queue->phase != QUEUE_OPEN)
		return HEALTH_DRAINING;
	if (queue->broken)
		return HEALTH_STORE_FAILED;
	if (!retention_disk_takes(&queue->retention, 0))
		return HEALTH_STORE_FULL;
	FOR_EACH(slot, &queue->pool)
		if (slot->stalled_since)
			return HEALTH_STORE_FULL;
	for (size_t i = 0; i < queue->languages->count; i++) {
		if (queue->pool.of_language[i].fault == FAULT_AUDIT_LOG)
			return HEALTH_AUDIT_LOG_FAILED;
		if (queue->pool.of_language[i].fault)
			health = HEALTH_SANDBOX_FAILED;
	}
	return health;
}

static bool has_place(struct queue *queue, const char *client)
{
	size_t queued = job_store_count_queued(queue->store, NULL);
	size_t own = queue->client_count > 1 ? job_store_count_queued(queue->store, client) : 0;

	return fair_share_allows(own, queued, queue->config->queue);
}

bool queue_admits(struct queue *queue, const char *client, size_t size, enum refusal *refusal)
{
	if (queue->phase != QUEUE_OPEN)
		*refusal = REFUSED_DRAINING;
	else if (!has_place(queue, client))
		*refusal = REFUSED_QUEUE_FULL;
	else if (queue->broken || !retention_admits(&queue->retention, client, size))
		*refusal = REFUSED_STORE;
	else
		return true;
	return false;
}

void queue_submit(struct queue *queue, const char *client, const struct request *request,
		  struct bytes body, bool promised, struct stored_job *job)
{
	unsigned char random[JOB_ID_LENGTH / 2];

	*job = (struct stored_job){.cold = order_is_cold(&request->order), .promised = promised};
	/* It fails only where it is forbidden, and an id that can be guessed is no way to go on. */
	if (TEMP_FAILURE_RETRY(getrandom(random, sizeof(random), 0)) != sizeof(random))
		abort();
	for (size_t i = 0; i < sizeof(random); i++)
		(void)snprintf(job->id + 2 * i, 3, "%02x", random[i]);
	(void)snprintf(job->client, sizeof(job->client), "%s", client);
	(void)snprintf(job->language, sizeof(job->language), "%s", request->language->name ?: "");
	job_store_add(queue->store, job, body.data, body.size);
	queue->metrics.accepted++;
}

void queue_end_job(struct queue *queue, const struct stored_job *job, enum job_status status,
		   const char *result, const char *error)
{
	struct slot *slot = pool_find(&queue->pool, job->number);

	job_store_end(queue->store, job, status, result, error);
	queue->metrics.ended[status]++;
	queue->on_change(queue->context, job->number);
	if (slot)
		pool_release(&queue->pool, slot);
}

static void kill_job(struct queue *queue, const struct stored_job *job, enum job_status as,
		     const char *error)
{
	struct slot *slot = pool_find(&queue->pool, job->number);

	if (slot && slot->state == SLOT_RUNNING)
		pool_kill(slot, as);
	else
		queue_end_job(queue, job, as, NULL, error);
}

void queue_cancel(struct queue *queue, const struct stored_job *job)
{
	kill_job(queue, job, JOB_CANCELLED, NULL);
}

void queue_remove(struct queue *queue, const struct stored_job *job)
{
	job_store_remove_job(queue->store, job->number);
	queue->removing = true;
}

void queue_fail_slot(struct queue *queue, struct slot *slot, enum fault fault, const char *reason)
{
	const struct stored_job job = slot->job;
	bool cancelled = slot->state == SLOT_RUNNING && slot->killed_as == JOB_CANCELLED;

	queue->metrics.sandbox_failures += fault != FAULT_AUDIT_LOG;
	slot->state = SLOT_DONE;
	if (!fault)
		log_warning("job %s: %s", job.id, reason);
	else if (pool_fault(&queue->pool, slot->language, fault, reason))
		log_message(LOG_LEVEL_ERROR, "%s jobs must wait: %s",
			    queue->languages->items[slot->language].name ?: "command", reason);
	if (!job.number)
		return;
	if (!fault || cancelled) {
		queue_end_job(queue, &job, slot->killed_as, NULL, reason);
		return;
	}
	job_store_requeue(queue->store, &job);
	pool_release(&queue->pool, slot);
	queue->on_change(queue->context, job.number);
}

/* Passes over the languages that have a fault, and the clients that are beyond their share. */
static bool next_job(struct queue *queue, struct stored_job *job)
{
	AUTO_FREE struct arena arena = {0};
	struct text held = {.arena = &arena};
	const char *previous = queue->turn;
	int64_t first = 0;

	for (size_t i = 0; i < queue->languages->count; i++)
		if (queue->pool.of_language[i].fault)
			text_printf(&held, "<%s>", queue->languages->items[i].name ?: "");
	while (job_store_next(queue->store, previous, text_string(&held), job) > 0 &&
	       job->number != first) {
		if (retention_lets_run(&queue->retention, job->client))
			return retention_disk_takes(&queue->retention, 0);
		first = first ?: job->number;
		previous = arena_strdup(&arena, job->client);
	}
	return false;
}

static void assign_jobs(struct queue *queue)
{
	struct stored_job job;

	for (size_t busy = pool_count_busy(&queue->pool); busy < queue->config->workers; busy++) {
		const struct language *language;
		struct slot *slot;

		if (!next_job(queue, &job))
			return;
		language = languages_find(queue->languages, *job.language ? job.language : NULL);
		if (!language) {
			queue_end_job(queue, &job, JOB_INTERRUPTED, NULL,
				      "the service no longer has the job's language");
			continue;
		}
		slot = pool_assign(&queue->pool, (size_t)(language - queue->languages->items),
				   &job);
		if (!slot)
			return;
		job_store_begin(queue->store, &job);
		memcpy(queue->turn, job.client, sizeof(queue->turn));
		queue->metrics.warm_starts += slot->state == SLOT_READY;
		queue->metrics.cold_starts += slot->state != SLOT_READY;
	}
}

/* The request is checked anew, since a restart may have changed the policy. */
static void start_job(struct queue *queue, struct slot *slot)
{
	AUTO_FREE struct arena arena = {0};
	struct error err = {.text = "the job's request cannot be read"};
	struct request request;
	struct bytes body;
	struct text order;

	if (job_store_request(queue->store, &arena, slot->job.number, &body) <= 0 ||
	    request_parse(&arena, queue->languages, body.data, body.size, &request, &err) < 0) {
		queue_end_job(queue, &slot->job, JOB_INTERRUPTED, NULL, err.text);
		return;
	}
	request.order.id = slot->job.id;
	request.order.client = slot->job.client;
	order = order_encode(&arena, &request.order);
	if (pool_start(slot, &order) == 0)
		histogram_add(&queue->metrics.waits, job_store_now() - slot->job.submitted_us);
	else if (errno == EPIPE || errno == ECONNRESET)
		queue_fail_slot(queue, slot, FAULT_SANDBOX, "the sandbox's worker has died");
	else
		queue_end_job(queue, &slot->job, JOB_INTERRUPTED, NULL, errno_text(errno));
}

static bool commit(struct queue *queue)
{
	struct error err;

	if (job_store_commit(queue->store, &err) == 0)
		return true;
	if (!queue->broken)
		log_message(LOG_LEVEL_ERROR, "the store has failed: %s", err.text);
	queue->metrics.store_failures++;
	queue->broken = true;
	queue->untidy = queue->removing = false;
	FOR_EACH(slot, &queue->pool)
		if (slot->job.number)
			pool_release(&queue->pool, slot);
	return false;
}

/* A broken store is tidied too, since that may be what mends it. */
void queue_advance(struct queue *queue)
{
	uint64_t evicted = 0;

	if (queue->untidy || job_store_has_changes(queue->store))
		queue->untidy = retention_tidy(&queue->retention, &evicted);
	if (!queue->broken && queue->phase != QUEUE_STOPPED)
		assign_jobs(queue);
	if (!commit(queue))
		return;
	queue->metrics.evictions += evicted;
	if (queue->removing && !queue->untidy) {
		retention_scrub(&queue->retention);
		queue->removing = false;
	}
	FOR_EACH(slot, &queue->pool)
		if (slot->state == SLOT_READY && slot->job.number)
			start_job(queue, slot);
}

static bool recover(struct queue *queue, const char *reason)
{
	size_t count = job_store_recover(queue->store, reason);

	if (!commit(queue))
		return false;
	queue->metrics.ended[JOB_INTERRUPTED] += count;
	queue->broken = false;
	return true;
}

/* On a full disk the service starts all the same, since it may be able to make room. */
int queue_open(struct arena *arena, struct queue *queue, const char *directory, struct error *err)
{
	queue->store = job_store_load(arena, directory, err);
	if (!queue->store)
		return -1;
	retention_init(&queue->retention, queue->store, queue->config);
	recover(queue, "the service was killed or crashed");
	return 0;
}

void queue_tick(struct queue *queue)
{
	if (!job_store_has_changes(queue->store))
		retention_scrub(&queue->retention);
	if (queue->broken && retention_disk_takes(&queue->retention, 0)) {
		job_store_touch(queue->store);
		if (recover(queue, "the service's store failed"))
			log_warning("the store works again");
	}
	queue->untidy = true;
}

void queue_stop(struct queue *queue)
{
	queue->phase = QUEUE_STOPPED;
	FOR_EACH(slot, &queue->pool)
		if (slot->job.number)
			kill_job(queue, &slot->job, JOB_INTERRUPTED, "the service was stopped");
}

bool queue_is_idle(struct queue *queue)
{
	return !pool_count_busy(&queue->pool) && (queue->phase == QUEUE_STOPPED || queue->broken ||
						  !job_store_count_queued(queue->store, NULL));
}
