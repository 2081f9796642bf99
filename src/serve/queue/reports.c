#include "serve/queue/reports.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"

/* This bounds the time that one worker takes from all others. */
#define MEMOS_A_ROUND 32

/* Longer than a result is safe from eviction, so that all the room there can be has been made. */
#define STALL_PATIENCE (10 * NS_PER_SECOND)

static void take_ready(struct queue *queue, struct slot *slot, struct delivery *delivery)
{
	if (pool_ready(&queue->pool, slot, fd_take(&delivery->fd)))
		log_warning("%s jobs run again",
			    queue->languages->items[slot->language].name ?: "command");
}

/* A worker that has not had its order cannot have failed for the job's sake. */
static void take_failure(struct queue *queue, struct slot *slot, enum fault fault,
			 const char *reason)
{
	queue_fail_slot(queue, slot, fault || slot->state == SLOT_RUNNING ? fault : FAULT_SANDBOX,
			reason);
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
	queue_end_job(queue, &slot->job, status, delivery->data,
		      status == JOB_INTERRUPTED ? "the service was stopped" : NULL);
}

static void take_memo(struct queue *queue, struct slot *slot, struct delivery *delivery)
{
	const struct memo *memo = &delivery->memo;
	size_t name_size = strlen(delivery->data) + 1;

	if (memo->type == MEMO_READY) {
		take_ready(queue, slot, delivery);
	} else if (memo->type == MEMO_DATA) {
		slot->received += delivery->size;
		job_store_add_chunk(queue->store, slot->job.number, memo->part, delivery->data,
				    delivery->size);
	} else if (memo->type == MEMO_FILE) {
		job_store_add_file(queue->store, slot->job.number, memo->part, delivery->data,
				   name_size < delivery->size ? delivery->data + name_size : NULL);
	} else if (memo->type == MEMO_RESULT) {
		take_result(queue, slot, delivery);
	} else {
		take_failure(queue, slot, memo->fault, delivery->data);
	}
}

/* Ending a job deletes its request, and overwriting that takes room too. */
static bool has_room_for_result(struct queue *queue, const struct slot *slot)
{
	return retention_disk_takes(&queue->retention,
				    (MEMOS_A_ROUND * CHUNK_BYTES + slot->job.bytes) / 2);
}

/* A small job waits for as long as it takes. A large one may itself be what fills the disk. */
static void stall(struct queue *queue, struct slot *slot)
{
	if (!slot->stalled_since)
		slot->stalled_since = clock_now();
	if (clock_now() - slot->stalled_since >= STALL_PATIENCE &&
	    slot->job.bytes + slot->received >= DATABASE_STEP_BYTES)
		queue_fail_slot(queue, slot, FAULT_NONE,
				"the store's disk has no room for the job's result");
}

void reports_hear(struct queue *queue, struct slot *slot)
{
	struct delivery delivery;

	if (slot->state == SLOT_RUNNING && !has_room_for_result(queue, slot)) {
		stall(queue, slot);
		return;
	}
	slot->stalled_since = 0;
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
			take_failure(queue, slot, FAULT_NONE, "the sandbox's worker has died");
	}
}

void reports_adopt(struct queue *queue, struct delivery *delivery)
{
	struct slot *failed = pool_adopt(&queue->pool, delivery);

	if (failed)
		queue_fail_slot(queue, failed, FAULT_SANDBOX, delivery->data);
}
