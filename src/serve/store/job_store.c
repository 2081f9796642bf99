#include "serve/store/job_store.h"

#include <stdio.h>
#include <time.h>

#include "serve/store/sqlite_library.h"

#define PAGE_BYTES 4096

/*
 * Only this process opens the file, so it keeps its lock and needs no shared memory. NORMAL leaves
 * the flushing of the log to job_store_commit(), which knows whether a promise depends on it.
 */
static const char settings[] = "PRAGMA page_size = 4096;"
			       "PRAGMA journal_mode = WAL;"
			       "PRAGMA synchronous = NORMAL;"
			       "PRAGMA journal_size_limit = 8388608;"
			       "PRAGMA temp_store = MEMORY;"
			       "PRAGMA secure_delete = FAST;"
			       "PRAGMA foreign_keys = ON;";

#define WRITE_VERSION "PRAGMA user_version = 1;"
#define OF_A_JOB "job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE"

static const char schema[] =
	"BEGIN;"
	"CREATE TABLE jobs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
	" client TEXT NOT NULL, language TEXT NOT NULL, status INTEGER NOT NULL,"
	" cold INTEGER NOT NULL, promised INTEGER NOT NULL, submitted_us INTEGER NOT NULL,"
	" ended_us INTEGER, result TEXT, error TEXT);"
	"CREATE INDEX queue ON jobs (client) WHERE status = 0;"
	"CREATE INDEX endings ON jobs (ended_us) WHERE ended_us IS NOT NULL;"
	"CREATE TABLE requests (" OF_A_JOB " PRIMARY KEY, body BLOB NOT NULL);"
	"CREATE TABLE files (" OF_A_JOB ", part INTEGER NOT NULL, name TEXT NOT NULL, error TEXT,"
	" PRIMARY KEY (job, part)) WITHOUT ROWID;"
	"CREATE TABLE chunks (" OF_A_JOB ", part INTEGER NOT NULL, data BLOB NOT NULL);"
	"CREATE INDEX parts ON chunks (job, part);" WRITE_VERSION "COMMIT;";

enum query {
	BEGIN,
	COMMIT,
	ADD_JOB,
	ADD_REQUEST,
	ADD_FILE,
	ADD_CHUNK,
	SET_PROMISED,
	SET_RUNNING,
	SET_ENDED,
	REMOVE_REQUEST,
	REMOVE_JOB,
	REMOVE_ENDED,
	REMOVE_NEWER,
	TOUCH,
	RECOVER_JOBS,
	RECOVER_REQUESTS,
	FIND,
	NEXT,
	READ_REQUEST,
	READ_ENDING,
	READ_FILE,
	READ_CHUNK,
	COUNT_QUEUED,
	ANY_ENDED,
	LAST_NUMBER,
	REQUEST_BYTES,
	PAGES,
	FREE_PAGES,
	QUERY_COUNT,
};

#define JOB_COLUMNS "number, id, client, language, status, cold, promised, submitted_us"

static const char *const queries[QUERY_COUNT] = {
	[BEGIN] = "BEGIN",
	[COMMIT] = "COMMIT",
	[ADD_JOB] = "INSERT INTO jobs (" JOB_COLUMNS ") VALUES (?, ?, ?, ?, 0, ?, ?, ?)",
	[ADD_REQUEST] = "INSERT INTO requests VALUES (?, ?)",
	[ADD_FILE] = "INSERT INTO files VALUES (?, ?, ?, ?)",
	[ADD_CHUNK] = "INSERT INTO chunks VALUES (?, ?, ?)",
	[SET_PROMISED] = "UPDATE jobs SET promised = 1 WHERE number = ?",
	[SET_RUNNING] = "UPDATE jobs SET status = 1 WHERE number = ?",
	[SET_ENDED] =
		"UPDATE jobs SET status = ?, ended_us = ?, result = ?, error = ? WHERE number = ?",
	[REMOVE_REQUEST] = "DELETE FROM requests WHERE job = ?",
	[REMOVE_JOB] = "DELETE FROM jobs WHERE number = ?",
	[REMOVE_ENDED] = "DELETE FROM jobs WHERE number IN"
			 " (SELECT number FROM jobs WHERE ended_us < ? ORDER BY ended_us LIMIT ?)",
	[REMOVE_NEWER] = "DELETE FROM jobs WHERE number > ?",
	[TOUCH] = WRITE_VERSION,
	[RECOVER_JOBS] = "UPDATE jobs SET status = 4, ended_us = ?, error = ? WHERE number IN"
			 " (SELECT job FROM requests) AND (status = 1 OR NOT promised)",
	[RECOVER_REQUESTS] =
		"DELETE FROM requests WHERE (SELECT status FROM jobs WHERE number = job) != 0",
	[FIND] = "SELECT " JOB_COLUMNS " FROM jobs WHERE id = ?",
	[NEXT] = "SELECT " JOB_COLUMNS " FROM jobs WHERE status = 0 AND client > ?"
		 " ORDER BY client, number LIMIT 1",
	[READ_REQUEST] = "SELECT body FROM requests WHERE job = ?",
	[READ_ENDING] = "SELECT result, error FROM jobs WHERE number = ?",
	[READ_FILE] = "SELECT name, error FROM files WHERE job = ? AND part = ?",
	[READ_CHUNK] = "SELECT data, rowid FROM chunks WHERE job = ? AND part = ? AND rowid > ?"
		       " ORDER BY rowid LIMIT 1",
	[COUNT_QUEUED] = "SELECT count(*) FROM jobs INDEXED BY queue"
			 " WHERE status = 0 AND (?1 IS NULL OR client = ?1)",
	[ANY_ENDED] = "SELECT 1 FROM jobs INDEXED BY endings WHERE ended_us IS NOT NULL LIMIT 1",
	[LAST_NUMBER] = "SELECT max(number) FROM jobs",
	[REQUEST_BYTES] = "SELECT sum(length(body)) FROM requests",
	[PAGES] = "PRAGMA page_count",
	[FREE_PAGES] = "PRAGMA freelist_count",
};

struct job_store {
	sqlite3 *db;
	sqlite3_stmt *statements[QUERY_COUNT];
	int64_t last_number, last_committed;
	bool changing;	  /* a transaction is open */
	bool needs_flush; /* it touches a promised job */
	struct error failure;
};

/* A query's parameter. A list of them ends with one that is all zeroes. */
struct value {
	int type;
	int64_t number; /* or a blob's size */
	const char *data;
};

/* clang-format off */
#define NUMBER(number) {SQLITE_INTEGER, (int64_t)(number)}
#define TEXT(text) {SQLITE_TEXT, 0, (text)}
#define BLOB(data, size) {SQLITE_BLOB, (int64_t)(size), (data)}
#define VALUES(...) ((const struct value[]){__VA_ARGS__, {0}})
#define NO_VALUES (&(const struct value){0})
/* clang-format on */

/* A query that has run up to its first row. */
struct sql_row {
	sqlite3_stmt *statement;
	int found; /* as readers return it */
};

static void row_close(struct sql_row *row)
{
	sqlite.sqlite3_reset(row->statement);
}

#define AUTO_ROW __attribute__((cleanup(row_close)))

static void note_failure(struct job_store *store, const char *cause)
{
	if (!store->failure.code)
		error_set(&store->failure, EIO, "%s", cause);
}

static struct sql_row query(struct job_store *store, enum query which, const struct value *value)
{
	sqlite3_stmt *statement = store->statements[which];
	int code = SQLITE_OK;

	for (int index = 1; value->type && code == SQLITE_OK; value++, index++) {
		if (value->type == SQLITE_INTEGER)
			code = sqlite.sqlite3_bind_int64(statement, index, value->number);
		else if (value->type == SQLITE_TEXT)
			code = sqlite.sqlite3_bind_text(statement, index, value->data, -1,
							SQLITE_STATIC);
		else
			code = sqlite.sqlite3_bind_blob(statement, index, value->data,
							(int)value->number, SQLITE_STATIC);
	}
	if (code == SQLITE_OK)
		code = sqlite.sqlite3_step(statement);
	if (code == SQLITE_ROW || code == SQLITE_DONE)
		return (struct sql_row){statement, code == SQLITE_ROW};
	note_failure(store, sqlite.sqlite3_errmsg(store->db));
	return (struct sql_row){statement, -1};
}

/* The first column of the first row, or 0. */
static int64_t query_number(struct job_store *store, enum query which, const struct value *values)
{
	AUTO_ROW struct sql_row row = query(store, which, values);

	return row.found > 0 ? sqlite.sqlite3_column_int64(row.statement, 0) : 0;
}

/* Returns how many rows it changed. */
static size_t change(struct job_store *store, enum query which, const struct value *values)
{
	if (!store->changing)
		query_number(store, BEGIN, NO_VALUES);
	store->changing = true;
	if (!store->failure.code)
		query_number(store, which, values);
	return store->failure.code ? 0 : (size_t)sqlite.sqlite3_changes(store->db);
}

static struct bytes column(struct arena *arena, const struct sql_row *row, int index)
{
	const void *data = sqlite.sqlite3_column_blob(row->statement, index);
	size_t size = (size_t)sqlite.sqlite3_column_bytes(row->statement, index);

	return (struct bytes){data ? arena_copy(arena, data, size) : NULL, size};
}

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

static int read_version(sqlite3 *db)
{
	sqlite3_stmt *statement = NULL;
	int version = -1;

	if (sqlite.sqlite3_exec(db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL) ==
		    SQLITE_OK &&
	    sqlite.sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &statement, NULL) ==
		    SQLITE_OK &&
	    sqlite.sqlite3_step(statement) == SQLITE_ROW)
		version = sqlite.sqlite3_column_int(statement, 0);
	sqlite.sqlite3_finalize(statement);
	return version;
}

static int load(struct job_store *store, const char *path, struct error *err)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	int version = sqlite.sqlite3_open_v2(path, &store->db, flags, NULL)
			      ? -1
			      : read_version(store->db);
	bool good;

	if (version > STORE_SCHEMA_VERSION)
		return fail_code(err, ENOTSUP,
				 "it has schema version %d, and this release knows %d", version,
				 STORE_SCHEMA_VERSION);
	good = version >= 0 && !sqlite.sqlite3_exec(store->db, settings, NULL, NULL, NULL) &&
	       (version > 0 || !sqlite.sqlite3_exec(store->db, schema, NULL, NULL, NULL));
	for (size_t i = 0; good && i < QUERY_COUNT; i++)
		good = !sqlite.sqlite3_prepare_v3(store->db, queries[i], -1,
						  SQLITE_PREPARE_PERSISTENT, &store->statements[i],
						  NULL);
	if (!good)
		return fail_code(err, EIO, "%s", sqlite.sqlite3_errmsg(store->db));
	store->last_committed = store->last_number = query_number(store, LAST_NUMBER, NO_VALUES);
	return job_store_commit(store, err);
}

struct job_store *job_store_load(struct arena *arena, const char *path, struct error *err)
{
	struct job_store *store = arena_new(arena, struct job_store);

	if (sqlite_library_load(err) < 0)
		return NULL;
	if (load(store, path, err) == 0)
		return store;
	job_store_close(store);
	return NULL;
}

void job_store_close(struct job_store *store)
{
	for (size_t i = 0; i < QUERY_COUNT; i++)
		sqlite.sqlite3_finalize(store->statements[i]);
	sqlite.sqlite3_close(store->db);
}

static void flush_log(struct job_store *store)
{
	sqlite3_file *log = NULL;

	if (sqlite.sqlite3_file_control(store->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log) ||
	    !log || !log->pMethods || log->pMethods->xSync(log, SQLITE_SYNC_NORMAL))
		note_failure(store, "the log cannot be flushed to the disk");
}

int job_store_commit(struct job_store *store, struct error *err)
{
	int64_t last_before = store->last_committed;

	store->last_committed = store->last_number;
	if (store->changing && !store->failure.code)
		query_number(store, COMMIT, NO_VALUES);
	if (store->needs_flush && !store->failure.code)
		flush_log(store);
	store->changing = store->needs_flush = false;
	if (!store->failure.code)
		return 0;
	/* Some failures have undone the transaction already, and then this one fails too. */
	sqlite.sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);

	/* A failed flush leaves the commit standing, and its jobs' clients hear that it failed. */
	if (last_before < store->last_number)
		query_number(store, REMOVE_NEWER, VALUES(NUMBER(last_before)));
	*err = store->failure;
	store->failure.code = 0;
	return -1;
}

bool job_store_has_changes(const struct job_store *store)
{
	return store->changing || store->failure.code;
}

void job_store_add(struct job_store *store, struct stored_job *job, const char *request,
		   size_t size)
{
	job->number = ++store->last_number;
	job->status = JOB_QUEUED;
	job->submitted_us = job_store_now();
	change(store, ADD_JOB,
	       VALUES(NUMBER(job->number), TEXT(job->id), TEXT(job->client), TEXT(job->language),
		      NUMBER(job->cold), NUMBER(job->promised), NUMBER(job->submitted_us)));
	change(store, ADD_REQUEST, VALUES(NUMBER(job->number), BLOB(request, size)));
	store->needs_flush |= job->promised;
}

void job_store_promise(struct job_store *store, const struct stored_job *job)
{
	change(store, SET_PROMISED, VALUES(NUMBER(job->number)));
	store->needs_flush = true;
}

void job_store_begin(struct job_store *store, const struct stored_job *job)
{
	change(store, SET_RUNNING, VALUES(NUMBER(job->number)));
	store->needs_flush |= job->promised;
}

void job_store_add_file(struct job_store *store, int64_t job, uint32_t part, const char *name,
			const char *error)
{
	change(store, ADD_FILE, VALUES(NUMBER(job), NUMBER(part), TEXT(name), TEXT(error)));
}

void job_store_add_chunk(struct job_store *store, int64_t job, uint32_t part, const char *data,
			 size_t size)
{
	change(store, ADD_CHUNK, VALUES(NUMBER(job), NUMBER(part), BLOB(data, size)));
}

void job_store_end(struct job_store *store, const struct stored_job *job, enum job_status status,
		   const char *result, const char *error)
{
	change(store, SET_ENDED,
	       VALUES(NUMBER(status), NUMBER(job_store_now()), TEXT(result), TEXT(error),
		      NUMBER(job->number)));
	change(store, REMOVE_REQUEST, VALUES(NUMBER(job->number)));
	store->needs_flush |= job->promised;
}

void job_store_remove_job(struct job_store *store, int64_t job)
{
	change(store, REMOVE_JOB, VALUES(NUMBER(job)));
}

size_t job_store_remove_ended(struct job_store *store, int64_t before_us, size_t most)
{
	return change(store, REMOVE_ENDED, VALUES(NUMBER(before_us), NUMBER(most)));
}

void job_store_touch(struct job_store *store)
{
	change(store, TOUCH, NO_VALUES);
	store->needs_flush = true;
}

size_t job_store_recover(struct job_store *store, const char *reason)
{
	size_t count = change(store, RECOVER_JOBS, VALUES(NUMBER(job_store_now()), TEXT(reason)));

	change(store, RECOVER_REQUESTS, NO_VALUES);
	return count;
}

static void copy_label(char *to, size_t size, sqlite3_stmt *statement, int index)
{
	const unsigned char *text = sqlite.sqlite3_column_text(statement, index);

	(void)snprintf(to, size, "%s", text ? (const char *)text : "");
}

static int read_job(struct job_store *store, enum query which, const char *key,
		    struct stored_job *job)
{
	AUTO_ROW struct sql_row row = query(store, which, VALUES(TEXT(key)));

	if (row.found <= 0)
		return row.found;
	job->number = sqlite.sqlite3_column_int64(row.statement, 0);
	copy_label(job->id, sizeof(job->id), row.statement, 1);
	copy_label(job->client, sizeof(job->client), row.statement, 2);
	copy_label(job->language, sizeof(job->language), row.statement, 3);
	job->status = (enum job_status)sqlite.sqlite3_column_int(row.statement, 4);
	job->cold = sqlite.sqlite3_column_int(row.statement, 5);
	job->promised = sqlite.sqlite3_column_int(row.statement, 6);
	job->submitted_us = sqlite.sqlite3_column_int64(row.statement, 7);
	return 1;
}

int job_store_find(struct job_store *store, const char *id, struct stored_job *job)
{
	return read_job(store, FIND, id, job);
}

int job_store_next(struct job_store *store, const char *previous, struct stored_job *job)
{
	int found = read_job(store, NEXT, previous, job);

	return found ? found : read_job(store, NEXT, "", job);
}

int job_store_request(struct job_store *store, struct arena *arena, int64_t job,
		      struct bytes *request)
{
	AUTO_ROW struct sql_row row = query(store, READ_REQUEST, VALUES(NUMBER(job)));

	if (row.found > 0)
		*request = column(arena, &row, 0);
	return row.found;
}

static int read_two(struct job_store *store, struct arena *arena, enum query which,
		    const struct value *values, const char **first, const char **second)
{
	AUTO_ROW struct sql_row row = query(store, which, values);

	if (row.found > 0) {
		*first = column(arena, &row, 0).data;
		*second = column(arena, &row, 1).data;
	}
	return row.found;
}

int job_store_ending(struct job_store *store, struct arena *arena, int64_t job, const char **result,
		     const char **error)
{
	return read_two(store, arena, READ_ENDING, VALUES(NUMBER(job)), result, error);
}

int job_store_file(struct job_store *store, struct arena *arena, int64_t job, uint32_t part,
		   const char **name, const char **error)
{
	return read_two(store, arena, READ_FILE, VALUES(NUMBER(job), NUMBER(part)), name, error);
}

int job_store_chunk(struct job_store *store, struct arena *arena, int64_t job, uint32_t part,
		    int64_t *cursor, struct bytes *chunk)
{
	AUTO_ROW struct sql_row row =
		query(store, READ_CHUNK, VALUES(NUMBER(job), NUMBER(part), NUMBER(*cursor)));

	if (row.found > 0) {
		*chunk = column(arena, &row, 0);
		*cursor = sqlite.sqlite3_column_int64(row.statement, 1);
	}
	return row.found;
}

size_t job_store_count_queued(struct job_store *store, const char *client)
{
	return (size_t)query_number(store, COUNT_QUEUED, VALUES(TEXT(client)));
}

bool job_store_has_ended_jobs(struct job_store *store)
{
	return query_number(store, ANY_ENDED, NO_VALUES);
}

uint64_t job_store_used_bytes(struct job_store *store)
{
	int64_t pages = query_number(store, PAGES, NO_VALUES);

	return (uint64_t)(pages - query_number(store, FREE_PAGES, NO_VALUES)) * PAGE_BYTES;
}

uint64_t job_store_request_bytes(struct job_store *store)
{
	return (uint64_t)query_number(store, REQUEST_BYTES, NO_VALUES);
}
