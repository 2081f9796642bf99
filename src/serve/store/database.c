#include "serve/store/database.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "serve/store/page_gaps.h"

#define RESERVE_BYTES DATABASE_STEP_BYTES

/* NORMAL leaves the flushing of the log to database_commit(), which knows who depends on it. */
static const char new_file_settings[] = "PRAGMA page_size = 4096; PRAGMA auto_vacuum = FULL;";
static const char settings[] = "PRAGMA journal_mode = WAL;"
			       "PRAGMA synchronous = NORMAL;"
			       "PRAGMA journal_size_limit = 8388608;"
			       "PRAGMA temp_store = MEMORY;"
			       "PRAGMA secure_delete = ON;"
			       "PRAGMA foreign_keys = OFF;";

struct compiled_query {
	const char *sql;
	sqlite3_stmt *statement;
};

struct database {
	LIST_OF(struct compiled_query);
	struct arena *arena;
	sqlite3 *handle;
	const char *directory, *reserve;
	bool has_reserve;
	bool changing; /* a transaction is open */
	bool needs_flush;
	struct error failure;
};

static void note_failure(struct database *db, const char *cause)
{
	if (!db->failure.code)
		error_set(&db->failure, EIO, "%s", cause);
}

static int run_script(struct database *db, const char *script)
{
	return sqlite.sqlite3_exec(db->handle, script, NULL, NULL, NULL);
}

static sqlite3_stmt *compile(struct database *db, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	FOR_EACH(query, db)
		if (query->sql == sql)
			return query->statement;
	sqlite.sqlite3_prepare_v3(db->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL);
	if (statement)
		*list_add(db->arena, db) = (struct compiled_query){sql, statement};
	return statement;
}

static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
	if (value->type == SQLITE_INTEGER)
		return sqlite.sqlite3_bind_int64(statement, index, value->number);
	if (value->type == SQLITE_TEXT)
		return sqlite.sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
	return sqlite.sqlite3_bind_blob(statement, index, value->data, (int)value->number,
					SQLITE_STATIC);
}

struct sql_row database_query(struct database *db, const char *sql, const struct sql_value *values)
{
	struct sql_row row = {db, compile(db, sql), -1};
	bool good = row.statement;

	for (int i = 0; good && values[i].type; i++)
		good = bind_value(row.statement, i + 1, &values[i]) == SQLITE_OK;
	if (good)
		sql_next(&row);
	else
		note_failure(db, sqlite.sqlite3_errmsg(db->handle));
	return row;
}

void sql_next(struct sql_row *row)
{
	int code = sqlite.sqlite3_step(row->statement);

	row->found = code == SQLITE_ROW ? 1 : code == SQLITE_DONE ? 0 : -1;
	if (row->found < 0)
		note_failure(row->db, sqlite.sqlite3_errmsg(row->db->handle));
}

int64_t sql_number(const struct sql_row *row, int column)
{
	return sqlite.sqlite3_column_int64(row->statement, column);
}

struct bytes sql_bytes(struct arena *arena, const struct sql_row *row, int column)
{
	const void *data = sqlite.sqlite3_column_blob(row->statement, column);
	size_t size = (size_t)sqlite.sqlite3_column_bytes(row->statement, column);

	return (struct bytes){data ? arena_copy(arena, data, size) : NULL, size};
}

void sql_close(struct sql_row *row)
{
	sqlite.sqlite3_reset(row->statement);
}

int64_t database_number(struct database *db, const char *sql, const struct sql_value *values)
{
	AUTO_ROW struct sql_row row = database_query(db, sql, values);

	return row.found > 0 ? sql_number(&row, 0) : 0;
}

struct defined_predicate {
	sql_predicate *test;
	void *context;
};

static void call_predicate(sqlite3_context *call, int count, sqlite3_value **arguments)
{
	const struct defined_predicate *defined = sqlite.sqlite3_user_data(call);

	(void)count;
	sqlite.sqlite3_result_int(
		call, defined->test(defined->context, sqlite.sqlite3_value_int64(arguments[0])));
}

void database_define(struct database *db, const char *name, sql_predicate *test, void *context)
{
	struct defined_predicate *defined = arena_new(db->arena, struct defined_predicate);

	*defined = (struct defined_predicate){test, context};
	if (sqlite.sqlite3_create_function(db->handle, name, 1, SQLITE_UTF8, defined,
					   call_predicate, NULL, NULL))
		out_of_memory();
}

/* `which` is SQLITE_FCNTL_FILE_POINTER, or SQLITE_FCNTL_JOURNAL_POINTER for the log. */
static sqlite3_file *open_file(struct database *db, int which)
{
	sqlite3_file *file = NULL;

	sqlite.sqlite3_file_control(db->handle, "main", which, &file);
	return file && file->pMethods ? file : NULL;
}

static uint64_t file_bytes(struct database *db, int which)
{
	sqlite3_file *file = open_file(db, which);
	sqlite3_int64 size = 0;

	if (file)
		file->pMethods->xFileSize(file, &size);
	return (uint64_t)size;
}

/* A file system that states no size, as ramfs, has no limit. */
static void measure_disk(const struct database *db, uint64_t *size, uint64_t *free_bytes)
{
	struct statvfs disk;
	bool known = statvfs(db->directory, &disk) == 0 && disk.f_blocks;

	*size = known ? (uint64_t)disk.f_blocks * disk.f_frsize : INT64_MAX;
	*free_bytes = known ? (uint64_t)disk.f_bavail * disk.f_frsize : INT64_MAX;
}

static uint64_t free_bytes(const struct database *db)
{
	uint64_t size;
	uint64_t count;

	measure_disk(db, &size, &count);
	return count;
}

static void give_up_reserve(struct database *db)
{
	unlink(db->reserve);
	db->has_reserve = false;
}

static void take_reserve(struct database *db)
{
	AUTO_CLOSE int fd = -1;

	if (db->has_reserve || free_bytes(db) < RESERVE_BYTES)
		return;
	fd = open(db->reserve, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	db->has_reserve = fd >= 0 && posix_fallocate(fd, 0, RESERVE_BYTES) == 0;
	if (!db->has_reserve)
		give_up_reserve(db);
}

static bool begin_change(struct database *db)
{
	if (!db->changing)
		database_number(db, "BEGIN", NO_VALUES);
	db->changing = true;
	return !db->failure.code;
}

size_t database_change(struct database *db, const char *sql, const struct sql_value *values)
{
	if (begin_change(db))
		database_number(db, sql, values);
	return db->failure.code ? 0 : (size_t)sqlite.sqlite3_changes(db->handle);
}

void database_change_all(struct database *db, const char *script)
{
	if (begin_change(db) && run_script(db, script))
		note_failure(db, sqlite.sqlite3_errmsg(db->handle));
}

/*
 * By SQLite's file format, a row of 4062 to 4581 bytes, or of that and a multiple of 4092, keeps
 * only its first 489 bytes in the table's page. The rest goes to overflow pages of 4092 bytes.
 */
struct bytes database_pad(struct arena *arena, const char *data, size_t size)
{
	enum { IN_TABLE = 489, OVERFLOW_PAGE = PAGE_BYTES - 4, OTHER_COLUMNS = 40 };
	size_t total = IN_TABLE + roundup(size + OTHER_COLUMNS, OVERFLOW_PAGE) - OTHER_COLUMNS;
	char *padded = arena_array(arena, total, 1);

	memcpy(padded + total - size, data, size);
	return (struct bytes){padded, total};
}

/* An index keeps about 1,000 bytes of a row in its page, and a long row gets pages to itself. */
size_t database_row_bytes(size_t size)
{
	enum { SHARES_A_PAGE = 900, IN_TABLE = 512 };

	return size <= SHARES_A_PAGE ? size : IN_TABLE + roundup(size, PAGE_BYTES);
}

void database_want_flush(struct database *db)
{
	db->needs_flush = true;
}

bool database_has_changes(const struct database *db)
{
	return db->changing || db->failure.code;
}

void database_scrub(struct database *db)
{
	if (file_bytes(db, SQLITE_FCNTL_JOURNAL_POINTER))
		run_script(db, "PRAGMA wal_checkpoint(TRUNCATE)");
	take_reserve(db);
}

static void write_changes(struct database *db)
{
	uint64_t free_before = free_bytes(db);
	sqlite3_file *log;

	if (free_before < DATABASE_STEP_BYTES)
		give_up_reserve(db);
	database_number(db, "COMMIT", NO_VALUES);
	if (db->failure.code)
		return;
	log = open_file(db, SQLITE_FCNTL_JOURNAL_POINTER);
	if (db->needs_flush && (!log || log->pMethods->xSync(log, SQLITE_SYNC_NORMAL)))
		note_failure(db, "the log cannot be flushed to the disk");
	/* On a small disk the log must not take the room that the file needs to absorb it. */
	else if (file_bytes(db, SQLITE_FCNTL_JOURNAL_POINTER) > free_before / 8)
		database_scrub(db);
}

int database_commit(struct database *db, struct error *err)
{
	if (db->changing && !db->failure.code)
		write_changes(db);
	db->changing = db->needs_flush = false;
	if (!db->failure.code)
		return 0;
	/* Some failures have undone the transaction already, and then this one fails too. */
	run_script(db, "ROLLBACK");
	/* A quota does not show in the disk's free room. */
	give_up_reserve(db);
	*err = db->failure;
	db->failure.code = 0;
	return -1;
}

static uint64_t page_bytes(struct database *db)
{
	return (uint64_t)database_number(db, "PRAGMA page_count", NO_VALUES) * PAGE_BYTES;
}

uint64_t database_used_bytes(struct database *db)
{
	return page_bytes(db) -
	       (uint64_t)database_number(db, "PRAGMA freelist_count", NO_VALUES) * PAGE_BYTES;
}

static uint64_t less(uint64_t amount, uint64_t part)
{
	return amount - MIN(amount, part);
}

/* Each new page is written twice: to the log, and later to the file. */
struct disk_space database_disk(struct database *db)
{
	uint64_t file = file_bytes(db, SQLITE_FCNTL_FILE_POINTER);
	uint64_t log = file_bytes(db, SQLITE_FCNTL_JOURNAL_POINTER);
	uint64_t owed = db->has_reserve ? 0 : RESERVE_BYTES;
	struct disk_space disk;
	uint64_t unused;

	measure_disk(db, &disk.size, &unused);
	disk.available = less(unused + file + log, owed);
	disk.room = less(unused, owed + 2 * less(page_bytes(db), file));
	return disk;
}

/* VACUUM writes a copy, which must not be in memory, and then the same again to the log. */
void database_make_shrinkable(struct database *db, uint64_t most_bytes)
{
	uint64_t used;

	if (database_number(db, "PRAGMA auto_vacuum", NO_VALUES))
		return;
	used = database_used_bytes(db);
	if (used > most_bytes || 3 * used > free_bytes(db))
		return;
	run_script(db, "PRAGMA temp_store = FILE; PRAGMA auto_vacuum = FULL; VACUUM");
	run_script(db, "PRAGMA temp_store = MEMORY");
	database_scrub(db);
}

/* Only this process opens the file, so it keeps its lock and needs no shared memory. */
static int set_up(struct database *db, int newest, struct error *err)
{
	const char *path = arena_printf(db->arena, "%s/" DATABASE_FILE, db->directory);
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	int version;

	if (sqlite.sqlite3_open_v2(path, &db->handle, flags, NULL) ||
	    run_script(db, "PRAGMA locking_mode = EXCLUSIVE"))
		return fail_code(err, EIO, "%s", sqlite.sqlite3_errmsg(db->handle));
	version = (int)database_number(db, "PRAGMA user_version", NO_VALUES);
	if (db->failure.code)
		return fail_code(err, EIO, "%s", db->failure.text);
	if (version > newest)
		return fail_code(err, ENOTSUP,
				 "it has schema version %d, and this release knows %d", version,
				 newest);
	db->has_reserve = access(db->reserve, F_OK) == 0;
	if ((!version && run_script(db, new_file_settings)) || run_script(db, settings))
		return fail_code(err, EIO, "%s", sqlite.sqlite3_errmsg(db->handle));
	if (database_number(db, "PRAGMA page_size", NO_VALUES) == PAGE_BYTES)
		page_gaps_keep_clear(open_file(db, SQLITE_FCNTL_FILE_POINTER));
	database_scrub(db);
	return 0;
}

struct database *database_open(struct arena *arena, const char *directory, int newest,
			       struct error *err)
{
	struct database *db = arena_new(arena, struct database);

	*db = (struct database){.arena = arena,
				.directory = directory,
				.reserve = arena_printf(arena, "%s/reserve", directory)};
	if (sqlite_library_load(err) < 0)
		return NULL;
	if (set_up(db, newest, err) == 0)
		return db;
	database_close(db);
	return NULL;
}

void database_close(struct database *db)
{
	FOR_EACH(query, db)
		sqlite.sqlite3_finalize(query->statement);
	sqlite.sqlite3_close(db->handle);
}
