/*
 * The store's SQLite file and the disk below it. This layer knows no table.
 *
 * Changes gather in one transaction until database_commit(), so that many jobs share one write to
 * the disk. After a failure the later ones do nothing, and the commit reports the first and undoes
 * them all. The file shrinks with each commit that deletes, and what was deleted is overwritten.
 *
 * SQLite must write in order to delete, so a full disk would stay full. A second file, the
 * reserve, therefore holds some room, and gives it up for a commit that needs it.
 */
#pragma once

#include "base/number.h"
#include "serve/common/job_order.h"
#include "serve/store/sqlite_library.h"

#define DATABASE_FILE "jobs.db"

/* A commit that changes a few rows takes less of the disk than this. */
#define DATABASE_STEP_BYTES (256 * KIB)

struct database;

/* Opens DATABASE_FILE in `directory`. One of a version above `newest` is refused, and untouched. */
struct database *database_open(struct arena *arena, const char *directory, int newest,
			       struct error *err);
void database_close(struct database *db);

/* Lets queries call `name(number)`. */
typedef bool sql_predicate(void *context, int64_t number);
void database_define(struct database *db, const char *name, sql_predicate *test, void *context);

/* A query's parameter. A list of them ends with one that is all zeroes. */
struct sql_value {
	int type;
	int64_t number; /* or a blob's size */
	const char *data;
};

/* clang-format off */
#define NUMBER(number) {SQLITE_INTEGER, (int64_t)(number)}
#define TEXT(text) {SQLITE_TEXT, 0, (text)}
#define BLOB(data, size) {SQLITE_BLOB, (int64_t)(size), (data)}
#define VALUES(...) ((const struct sql_value[]){__VA_ARGS__, {0}})
#define NO_VALUES (&(const struct sql_value){0})
/* clang-format on */

/* A query that has run up to a row. */
struct sql_row {
	struct database *db;
	sqlite3_stmt *statement;
	int found; /* 1, 0 after the last row, or -1 */
};

/* `sql` is a literal: it is compiled once, and known by its address from then on. */
struct sql_row database_query(struct database *db, const char *sql, const struct sql_value *values);

void sql_next(struct sql_row *row);
int64_t sql_number(const struct sql_row *row, int column);

/* A copy. Its data is NULL for NULL. */
struct bytes sql_bytes(struct arena *arena, const struct sql_row *row, int column);

void sql_close(struct sql_row *row);
#define AUTO_ROW __attribute__((cleanup(sql_close)))

/* The first column of the first row, or 0. */
int64_t database_number(struct database *db, const char *sql, const struct sql_value *values);

/* Returns how many rows it changed. */
size_t database_change(struct database *db, const char *sql, const struct sql_value *values);

/* The same for several statements without parameters. */
void database_change_all(struct database *db, const char *script);

/*
 * The data with zeroes before it, for a row whose other columns are a few numbers. SQLite moves
 * rows between pages, and leaves copies of them behind that a later deletion does not overwrite.
 * Padded data lies wholly in pages of its own, which are overwritten.
 */
struct bytes database_pad(struct arena *arena, const char *data, size_t size);

/* About what a row with that much text, and no padding, takes of the file. */
size_t database_row_bytes(size_t size);

/* Has the next commit flushed to the disk, so that it survives a crash of the machine too. */
void database_want_flush(struct database *db);

int database_commit(struct database *db, struct error *err);

/* Whether there is anything for database_commit() to write or to report. */
bool database_has_changes(const struct database *db);

/* After a commit: empties SQLite's log, which still holds what was deleted. */
void database_scrub(struct database *db);

/*
 * After a commit: rewrites a file that was made without the means to shrink, if it holds
 * at most that much and the disk has the room. No download may be under way.
 */
void database_make_shrinkable(struct database *db, uint64_t most_bytes);

uint64_t database_used_bytes(struct database *db);

struct disk_space {
	uint64_t size;
	uint64_t available; /* to the file, counting what it has already */
	uint64_t room;	    /* for new writes, once those under way are done */
};

struct disk_space database_disk(struct database *db);
