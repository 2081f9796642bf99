/*
 * Which results stay in the store. One goes when it is older than --keep, or earlier when the
 * store is over its cap. The cap is --store-size, or less where the disk cannot hold that.
 *
 * The cap is shared by one rule: a client is within its share if the store would fit under the cap
 * once every larger holder were cut down to that client's size. Only a client beyond its share
 * loses results, is refused, or has its jobs wait.
 */
#pragma once

#include <sys/queue.h>

#include "serve/store/job_store.h"

/* Keeps a result from expiring or being evicted while it is sent. All zeroes holds nothing. */
struct result_pin {
	LIST_ENTRY(result_pin) link;
	int64_t job;
};

struct retention {
	struct database *db;
	const struct service_config *config;
	LIST_HEAD(, result_pin) pins;
};

void retention_init(struct retention *retention, struct job_store *store,
		    const struct service_config *config);

void retention_pin(struct retention *retention, struct result_pin *pin, int64_t job);
void retention_unpin(struct result_pin *pin);

uint64_t retention_used_bytes(struct retention *retention);
uint64_t retention_cap(struct retention *retention);

/* The largest request that an empty store on an otherwise empty disk would take. */
uint64_t retention_largest_request(struct retention *retention);

/* Whether the disk can take a write of that size now. */
bool retention_disk_takes(struct retention *retention, uint64_t size);

/* Whether the client may add a request of that size. It evicts nothing: that comes afterwards. */
bool retention_admits(struct retention *retention, const char *client, size_t size);

/* Whether the client may run a job, whose output will add to what it holds. */
bool retention_lets_run(struct retention *retention, const char *client);

/*
 * Expires, evicts, and deletes removed jobs' output, but no more than the next commit can write
 * and other clients can wait for. Adds to *evicted. Returns whether there may be more to do.
 */
bool retention_tidy(struct retention *retention, uint64_t *evicted);

/* After a commit: leaves nothing that was deleted in the store's files. */
void retention_scrub(struct retention *retention);

/* Whether the job was that client's, was evicted, and would not have expired by now. */
bool retention_was_evicted(struct retention *retention, const char *id, const char *client);
