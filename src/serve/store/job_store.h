/*
 * The jobs, in SQLite: the queue, and the results. retention.h says how long those stay.
 *
 * Changes return nothing, and take effect together in job_store_commit(). Every commit survives a
 * crash of the service. One that touches a promised job, whose id a client has or is about to get,
 * is also flushed to the disk, and so survives a crash of the machine.
 */
#pragma once

#include "serve/store/database.h"

#define JOB_ID_LENGTH 32

/* The numbers are stored. */
enum job_status { JOB_QUEUED, JOB_RUNNING, JOB_FINISHED, JOB_CANCELLED, JOB_INTERRUPTED };
#define JOB_STATUS_COUNT (JOB_INTERRUPTED + 1)

const char *job_status_name(enum job_status status);

struct stored_job {
	int64_t number; /* from 1; not given out twice while the store is open */
	char id[JOB_ID_LENGTH + 1];
	char client[ORDER_LABEL_MAX + 1];
	char language[ORDER_LABEL_MAX + 1]; /* "" for none */
	enum job_status status;
	bool cold;
	bool promised;
	int64_t submitted_us;
	uint64_t bytes; /* about what it takes of the store */
};

struct job_store {
	struct database *db;
	int64_t last_number, last_committed;
};

/* Microseconds of the time of day, as the store counts them. */
int64_t job_store_now(void);

/* A store of an earlier version is upgraded. A later one is refused, and left as it is. */
struct job_store *job_store_load(struct arena *arena, const char *directory, struct error *err);
void job_store_close(struct job_store *store);

int job_store_commit(struct job_store *store, struct error *err);

/* Whether there is anything for job_store_commit() to write or to report. */
bool job_store_has_changes(const struct job_store *store);

/* Queues the job, and gives it its number and time. */
void job_store_add(struct job_store *store, struct stored_job *job, const char *request,
		   size_t size);
void job_store_promise(struct job_store *store, const struct stored_job *job);
void job_store_begin(struct job_store *store, const struct stored_job *job);

/* Puts a job that was begun, but whose program never ran, back in its place in the queue. */
void job_store_requeue(struct job_store *store, const struct stored_job *job);

/* What a job gives back; see common/protocol.h. `error` is NULL for a file that is there. */
void job_store_add_file(struct job_store *store, int64_t job, uint32_t part, const char *name,
			const char *error);
void job_store_add_chunk(struct job_store *store, int64_t job, uint32_t part, const char *data,
			 size_t size);

/* `result` is JSON members. It and `error` may be NULL. */
void job_store_end(struct job_store *store, const struct stored_job *job, enum job_status status,
		   const char *result, const char *error);

void job_store_remove_job(struct job_store *store, int64_t job);

/* Changes nothing, but makes the next commit show whether the disk takes a write. */
void job_store_touch(struct job_store *store);

/* Interrupts the jobs that had begun, and the queued ones that nobody can ask for. Counts them. */
size_t job_store_recover(struct job_store *store, const char *reason);

/* Readers return 1, 0 when there is no such thing, and -1 when the store cannot be read. */

int job_store_find(struct job_store *store, const char *id, struct stored_job *job);

/*
 * The oldest queued job of the client whose name follows `previous`, going round. It passes over
 * the languages in `held`, where each is written as "<name>".
 */
int job_store_next(struct job_store *store, const char *previous, const char *held,
		   struct stored_job *job);

/* A request is kept until its job ends. */
int job_store_request(struct job_store *store, struct arena *arena, int64_t job,
		      struct bytes *request);
int job_store_ending(struct job_store *store, struct arena *arena, int64_t job, const char **result,
		     const char **error);
int job_store_file(struct job_store *store, struct arena *arena, int64_t job, uint32_t part,
		   const char **name, const char **error);

/* The part's chunk after *cursor, which starts at 0. */
int job_store_chunk(struct job_store *store, struct arena *arena, int64_t job, uint32_t part,
		    int64_t *cursor, struct bytes *chunk);

/* The queued jobs of a client, or with NULL of all. */
size_t job_store_count_queued(struct job_store *store, const char *client);
