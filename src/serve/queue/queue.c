#include "serve/queue/queue.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/fd.h"
#include "base/log.h"

/* However full the store is, a result stays this long, so that a waiting client gets it. */
#define LEAST_KEEP_US (5 * (int64_t)1000000)

/* These bound the time that one round takes from all other clients. */
#define MEMOS_A_ROUND 64
#define REMOVALS_A_ROUND 4096

/* Evicts the oldest results until `size` more bytes fit under the cap, and says whether they do. */
static bool evict(struct queue *queue, size_t size)
{
	for (size_t count = 0; count < REMOVALS_A_ROUND; count++) {
		if (job_store_used_bytes(queue->store) + size <= queue->config->store_bytes)
			return true;
		if (!job_store_remove_ended(queue->store, job_store_now() - LEAST_KEEP_US, 1))
			break;
		queue->metrics.evictions++;
	}
	return false;
}

/* The last quarter of the queue is kept for clients that have less than an equal share of it. */
static bool has_place(struct queue *queue, const char *client)
{
	size_t capacity = queue->config->queue;
	size_t queued = job_store_count_queued(queue->store, NULL);

	if (queued < capacity - capacity / 4)
		return true;
	return queued < capacity &&
	       job_store_count_queued(queue->store, client) * queue->client_count < capacity;
}

bool queue_make_room(struct queue *queue, size_t size)
{
	uint64_t cap = queue->config->store_bytes;

	if (job_store_used_bytes(queue->store) + size <= cap)
		return true;
	return STORE_OWN_BYTES + job_store_request_bytes(queue->store) + size <= cap &&
	       evict(queue, size);
}

bool queue_admits(struct queue *queue, const char *client, enum refusal *refusal)
{
	if (queue->phase != QUEUE_OPEN)
		*refusal = REFUSED_DRAINING;
	else if (!has_place(queue, client))
		*refusal = REFUSED_QUEUE_FULL;
	else if (queue->broken)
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
	arc4random_buf(random, sizeof(random));
	for (size_t i = 0; i < sizeof(random); i++)
		(void)snprintf(job->id + 2 * i, 3, "%02x", random[i]);
	(void)snprintf(job->client, sizeof(job->client), "%s", client);
	(void)snprintf(job->language, sizeof(job->language), "%s", request->language->name ?: "");
	job_store_add(queue->store, job, body.data, body.size);
	queue->metrics.accepted++;
}

static void end_job(struct queue *queue, const struct stored_job *job, enum job_status status,
		    const char *result, const char *error)
{
	struct slot *slot = pool_find(&queue->pool, job->number);

	job_store_end(queue->store, job, status, result, error);
	queue->metrics.ended[status]++;
	queue->on_end(queue->context, job->number);
	if (slot)
		pool_release(&queue->pool, slot);
}

static bool kill_job(struct queue *queue, const struct stored_job *job, enum job_status as,
		     const char *error)
{
	struct slot *slot = pool_find(&queue->pool, job->number);

	if (slot && slot->state == SLOT_RUNNING) {
		pool_kill(slot, as);
		return false;
	}
	end_job(queue, job, as, NULL, error);
	return true;
}

bool queue_cancel(struct queue *queue, const struct stored_job *job)
{
	return kill_job(queue, job, JOB_CANCELLED, NULL);
}

static void take_failure(struct queue *queue, struct slot *slot, const char *reason)
{
	log_warning("%s%s%s", slot->job.id, slot->job.number ? ": " : "sandbox: ", reason);
	error_set(&queue->sandbox_failure, EIO, "%s: %s",
		  queue->languages->items[slot->language].name ?: "command", reason);
	queue->metrics.sandbox_failures++;
	if (slot->state == SLOT_RUNNING) {
		end_job(queue, &slot->job, slot->killed_as, NULL, reason);
		return;
	}
	/* A sandbox that died while it waited says nothing about the next one. */
	if (slot->job.number && (slot->state != SLOT_READY || slot->replaced))
		end_job(queue, &slot->job, JOB_INTERRUPTED, NULL, reason);
	pool_replace(&queue->pool, slot);
}

static void take_result(struct queue *queue, struct slot *slot, const struct delivery *delivery)
{
	const struct memo *memo = &delivery->memo;
	enum job_status status = memo->cancelled ? slot->killed_as : JOB_FINISHED;

	queue->metrics.alerts += memo->alert;
	if (status == JOB_FINISHED) {
		queue->metrics.verdicts[memo->verdict]++;
		histogram_add(&queue->metrics.latencies, job_store_now() - slot->job.submitted_us);
	}
	end_job(queue, &slot->job, status, delivery->data,
		status == JOB_INTERRUPTED ? "the service was stopped" : NULL);
}

static void take_memo(struct queue *queue, struct slot *slot, struct delivery *delivery)
{
	const struct memo *memo = &delivery->memo;
	size_t name_size = strlen(delivery->data) + 1;

	if (memo->type == MEMO_READY) {
		slot->order_file = fd_take(&delivery->fd);
		slot->state = SLOT_READY;
	} else if (memo->type == MEMO_DATA) {
		job_store_add_chunk(queue->store, slot->job.number, memo->part, delivery->data,
				    delivery->size);
	} else if (memo->type == MEMO_FILE) {
		job_store_add_file(queue->store, slot->job.number, memo->part, delivery->data,
				   name_size < delivery->size ? delivery->data + name_size : NULL);
	} else if (memo->type == MEMO_RESULT) {
		take_result(queue, slot, delivery);
	} else {
		take_failure(queue, slot, delivery->data);
	}
}

void queue_hear(struct queue *queue, struct slot *slot)
{
	struct delivery delivery;

	for (int count = 0; count < MEMOS_A_ROUND; count++) {
		int received;

		if (slot->state < SLOT_BUILDING || slot->state > SLOT_RUNNING)
			return;
		received = memo_receive(slot->channel, &delivery);
		if (received < 0 && errno == EAGAIN)
			return;
		if (received > 0)
			take_memo(queue, slot, &delivery);
		else
			take_failure(queue, slot, "the sandbox's worker has died");
	}
}

void queue_adopt(struct queue *queue, struct delivery *delivery)
{
	struct slot *failed = pool_adopt(&queue->pool, delivery);

	if (failed)
		take_failure(queue, failed, delivery->data);
}

/* Past the cap, jobs wait until the results before them can be evicted. */
static bool can_store_results(struct queue *queue)
{
	return job_store_used_bytes(queue->store) <= queue->config->store_bytes ||
	       !job_store_has_ended_jobs(queue->store);
}

static void assign_jobs(struct queue *queue)
{
	struct stored_job job;

	for (size_t busy = pool_count_busy(&queue->pool); busy < queue->config->workers; busy++) {
		const struct language *language;
		struct slot *slot;

		if (job_store_next(queue->store, queue->turn, &job) <= 0 ||
		    !can_store_results(queue))
			return;
		language = languages_find(queue->languages, *job.language ? job.language : NULL);
		if (!language) {
			end_job(queue, &job, JOB_INTERRUPTED, NULL,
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
		end_job(queue, &slot->job, JOB_INTERRUPTED, NULL, err.text);
		return;
	}
	request.order.id = slot->job.id;
	request.order.client = slot->job.client;
	order = order_encode(&arena, &request.order);
	if (pool_start(slot, &order) == 0)
		histogram_add(&queue->metrics.waits, job_store_now() - slot->job.submitted_us);
	else if (errno == EPIPE || errno == ECONNRESET)
		take_failure(queue, slot, "the sandbox's worker has died");
	else
		end_job(queue, &slot->job, JOB_INTERRUPTED, NULL, errno_text(errno));
}

static void break_down(struct queue *queue, const struct error *err)
{
	log_message(LOG_LEVEL_ERROR, "the store has failed: %s", err->text);
	queue->broken = true;
	queue->metrics.store_failures++;
	FOR_EACH(slot, &queue->pool)
		if (slot->job.number)
			pool_release(&queue->pool, slot);
}

void queue_advance(struct queue *queue)
{
	struct error err;

	if (!queue->broken && queue->phase != QUEUE_STOPPED)
		assign_jobs(queue);
	if (job_store_commit(queue->store, &err) < 0)
		break_down(queue, &err);
	FOR_EACH(slot, &queue->pool)
		if (slot->state == SLOT_READY && slot->job.number)
			start_job(queue, slot);
}

int queue_recover(struct queue *queue, const char *reason, struct error *err)
{
	size_t count = job_store_recover(queue->store, reason);

	if (job_store_commit(queue->store, err) < 0)
		return -1;
	queue->metrics.ended[JOB_INTERRUPTED] += count;
	queue->broken = false;
	return 0;
}

void queue_tick(struct queue *queue)
{
	int64_t keep_us = (int64_t)(queue->config->keep_ns / 1000);
	struct error ignored;

	if (queue->broken) {
		job_store_touch(queue->store);
		if (queue_recover(queue, "the service's store failed", &ignored) < 0)
			return;
	}
	job_store_remove_ended(queue->store, job_store_now() - keep_us, REMOVALS_A_ROUND);
	evict(queue, 0);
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
