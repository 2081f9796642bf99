#include "serve/store/job_store.h"

#include <stdio.h>
#include <time.h>

#include "serve/store/tables.h"

#define JOB_COLUMNS "number, id, client, language, status, cold, promised, submitted_us, bytes"

/* A job that ends gives up its request. */
#define LESS_ITS_REQUEST "bytes - (SELECT total(length(body)) FROM requests WHERE job = number)"

const char *job_status_name(enum job_status status)
{
	static const char *const names[JOB_STATUS_COUNT] = {"queued", "running", "finished",
							    "cancelled", "interrupted"};

	return status < JOB_STATUS_COUNT ? names[status] : "unknown";
}

int64_t job_store_now(void)
{
	struct timespec now = {0};

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

struct job_store *job_store_load(struct arena *arena, const char *directory, struct error *err)
{
	struct job_store *store = arena_new(arena, struct job_store);

	store->db = database_open(arena, directory, TABLES_VERSION, err);
	if (!store->db)
		return NULL;
	if (tables_upgrade(store->db, err) < 0) {
		database_close(store->db);
		return NULL;
	}
	database_make_shrinkable(store->db, UINT64_MAX);
	store->last_committed = store->last_number =
		database_number(store->db,
				"SELECT max(ifnull((SELECT max(number) FROM jobs), 0),"
				" ifnull((SELECT max(job) FROM leftovers), 0))",
				NO_VALUES);
	return store;
}

void job_store_close(struct job_store *store)
{
	database_close(store->db);
}

int job_store_commit(struct job_store *store, struct error *err)
{
	int64_t last_before = store->last_committed;

	store->last_committed = store->last_number;
	if (database_commit(store->db, err) == 0)
		return 0;
	/* A failed flush leaves the commit standing, and its jobs' clients hear that it failed. */
	if (last_before < store->last_number)
		database_number(store->db, "DELETE FROM jobs WHERE number > ?",
				VALUES(NUMBER(last_before)));
	return -1;
}

bool job_store_has_changes(const struct job_store *store)
{
	return database_has_changes(store->db);
}

static void flush_if_promised(struct job_store *store, const struct stored_job *job)
{
	if (job->promised)
		database_want_flush(store->db);
}

void job_store_add(struct job_store *store, struct stored_job *job, const char *request,
		   size_t size)
{
	AUTO_FREE struct arena arena = {0};
	struct bytes padded = database_pad(&arena, request, size);

	job->number = ++store->last_number;
	job->status = JOB_QUEUED;
	job->submitted_us = job_store_now();
	job->bytes = JOB_ROW_BYTES + padded.size;
	database_change(store->db,
			"INSERT INTO jobs (" JOB_COLUMNS ") VALUES (?, ?, ?, ?, 0, ?, ?, ?, ?)",
			VALUES(NUMBER(job->number), TEXT(job->id), TEXT(job->client),
			       TEXT(job->language), NUMBER(job->cold), NUMBER(job->promised),
			       NUMBER(job->submitted_us), NUMBER(job->bytes)));
	database_change(store->db, "INSERT INTO requests VALUES (?, ?, ?)",
			VALUES(NUMBER(job->number), BLOB(padded.data, padded.size),
			       NUMBER(padded.size - size)));
	flush_if_promised(store, job);
}

void job_store_promise(struct job_store *store, const struct stored_job *job)
{
	database_change(store->db, "UPDATE jobs SET promised = 1 WHERE number = ?",
			VALUES(NUMBER(job->number)));
	database_want_flush(store->db);
}

static void set_status(struct job_store *store, const struct stored_job *job,
		       enum job_status status)
{
	database_change(store->db, "UPDATE jobs SET status = ? WHERE number = ?",
			VALUES(NUMBER(status), NUMBER(job->number)));
	flush_if_promised(store, job);
}

void job_store_begin(struct job_store *store, const struct stored_job *job)
{
	set_status(store, job, JOB_RUNNING);
}

void job_store_requeue(struct job_store *store, const struct stored_job *job)
{
	set_status(store, job, JOB_QUEUED);
}

/* Output counts as it comes, or another client's results would be evicted to make room for it. */
static void charge(struct job_store *store, int64_t job, size_t size)
{
	database_change(store->db, "UPDATE jobs SET bytes = bytes + ? WHERE number = ?",
			VALUES(NUMBER(size), NUMBER(job)));
}

void job_store_add_file(struct job_store *store, int64_t job, uint32_t part, const char *name,
			const char *error)
{
	database_change(store->db, "INSERT INTO files VALUES (?, ?, ?, ?)",
			VALUES(NUMBER(job), NUMBER(part), TEXT(name), TEXT(error)));
	charge(store, job, database_row_bytes(strlen(name) + strlen(error ?: "")));
}

void job_store_add_chunk(struct job_store *store, int64_t job, uint32_t part, const char *data,
			 size_t size)
{
	AUTO_FREE struct arena arena = {0};
	struct bytes padded = database_pad(&arena, data, size);

	database_change(store->db, "INSERT INTO chunks VALUES (?, ?, ?, ?)",
			VALUES(NUMBER(job), NUMBER(part), BLOB(padded.data, padded.size),
			       NUMBER(padded.size - size)));
	charge(store, job, padded.size);
}

void job_store_end(struct job_store *store, const struct stored_job *job, enum job_status status,
		   const char *result, const char *error)
{
	database_change(
		store->db,
		"UPDATE jobs SET status = ?, ended_us = ?, result = ?, error = ?,"
		" bytes = ? + " LESS_ITS_REQUEST " WHERE number = ?",
		VALUES(NUMBER(status), NUMBER(job_store_now()), TEXT(result), TEXT(error),
		       NUMBER(database_row_bytes(strlen(result ?: "") + strlen(error ?: ""))),
		       NUMBER(job->number)));
	database_change(store->db, "DELETE FROM requests WHERE job = ?",
			VALUES(NUMBER(job->number)));
	flush_if_promised(store, job);
}

void job_store_remove_job(struct job_store *store, int64_t job)
{
	database_change(store->db, "DELETE FROM jobs WHERE number = ?", VALUES(NUMBER(job)));
}

void job_store_touch(struct job_store *store)
{
	AUTO_FREE struct arena arena = {0};

	database_change_all(store->db,
			    arena_printf(&arena, "PRAGMA user_version = %d", TABLES_VERSION));
	database_want_flush(store->db);
}

size_t job_store_recover(struct job_store *store, const char *reason)
{
	size_t count = database_change(
		store->db,
		"UPDATE jobs SET status = 4, ended_us = ?, error = ?, bytes = " LESS_ITS_REQUEST
		" WHERE number IN (SELECT job FROM requests) AND (status = 1 OR NOT promised)",
		VALUES(NUMBER(job_store_now()), TEXT(reason)));

	database_change(
		store->db,
		"DELETE FROM requests WHERE (SELECT status FROM jobs WHERE number = job) != 0",
		NO_VALUES);
	return count;
}

static void copy_label(char *to, size_t size, const struct sql_row *row, int column)
{
	const unsigned char *text = sqlite.sqlite3_column_text(row->statement, column);

	(void)snprintf(to, size, "%s", text ? (const char *)text : "");
}

static int read_job(struct job_store *store, const char *sql, const struct sql_value *values,
		    struct stored_job *job)
{
	AUTO_ROW struct sql_row row = database_query(store->db, sql, values);

	if (row.found <= 0)
		return row.found;
	job->number = sql_number(&row, 0);
	copy_label(job->id, sizeof(job->id), &row, 1);
	copy_label(job->client, sizeof(job->client), &row, 2);
	copy_label(job->language, sizeof(job->language), &row, 3);
	job->status = (enum job_status)sql_number(&row, 4);
	job->cold = sql_number(&row, 5);
	job->promised = sql_number(&row, 6);
	job->submitted_us = sql_number(&row, 7);
	job->bytes = (uint64_t)sql_number(&row, 8);
	return 1;
}

int job_store_find(struct job_store *store, const char *id, struct stored_job *job)
{
	return read_job(store, "SELECT " JOB_COLUMNS " FROM jobs WHERE id = ?", VALUES(TEXT(id)),
			job);
}

int job_store_next(struct job_store *store, const char *previous, const char *held,
		   struct stored_job *job)
{
	static const char next[] =
		"SELECT " JOB_COLUMNS " FROM jobs WHERE status = 0 AND client > ?"
		" AND NOT instr(?, '<' || language || '>')"
		" ORDER BY client, number LIMIT 1";
	int found = read_job(store, next, VALUES(TEXT(previous), TEXT(held)), job);

	return found ? found : read_job(store, next, VALUES(TEXT(""), TEXT(held)), job);
}

int job_store_request(struct job_store *store, struct arena *arena, int64_t job,
		      struct bytes *request)
{
	AUTO_ROW struct sql_row row = database_query(
		store->db, "SELECT substr(body, padding + 1) FROM requests WHERE job = ?",
		VALUES(NUMBER(job)));

	if (row.found > 0)
		*request = sql_bytes(arena, &row, 0);
	return row.found;
}

static int read_two(struct job_store *store, struct arena *arena, const char *sql,
		    const struct sql_value *values, const char **first, const char **second)
{
	AUTO_ROW struct sql_row row = database_query(store->db, sql, values);

	if (row.found > 0) {
		*first = sql_bytes(arena, &row, 0).data;
		*second = sql_bytes(arena, &row, 1).data;
	}
	return row.found;
}

int job_store_ending(struct job_store *store, struct arena *arena, int64_t job, const char **result,
		     const char **error)
{
	return read_two(store, arena, "SELECT result, error FROM jobs WHERE number = ?",
			VALUES(NUMBER(job)), result, error);
}

int job_store_file(struct job_store *store, struct arena *arena, int64_t job, uint32_t part,
		   const char **name, const char **error)
{
	return read_two(store, arena, "SELECT name, error FROM files WHERE job = ? AND part = ?",
			VALUES(NUMBER(job), NUMBER(part)), name, error);
}

int job_store_chunk(struct job_store *store, struct arena *arena, int64_t job, uint32_t part,
		    int64_t *cursor, struct bytes *chunk)
{
	AUTO_ROW struct sql_row row =
		database_query(store->db,
			       "SELECT substr(data, padding + 1), rowid FROM chunks"
			       " WHERE job = ? AND part = ? AND rowid > ? ORDER BY rowid LIMIT 1",
			       VALUES(NUMBER(job), NUMBER(part), NUMBER(*cursor)));

	if (row.found > 0) {
		*chunk = sql_bytes(arena, &row, 0);
		*cursor = sql_number(&row, 1);
	}
	return row.found;
}

size_t job_store_count_queued(struct job_store *store, const char *client)
{
	return (size_t)database_number(store->db,
				       "SELECT count(*) FROM jobs INDEXED BY queue"
				       " WHERE status = 0 AND (?1 IS NULL OR client = ?1)",
				       VALUES(TEXT(client)));
}
