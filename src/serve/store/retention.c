#include "serve/store/retention.h"

#include <sys/param.h>

#include "serve/common/protocol.h"
#include "serve/store/tables.h"

/* However full the store is, a result stays this long, so that a waiting client gets it. */
#define LEAST_KEEP_US (5 * (int64_t)1000000)

#define EMPTY_STORE_BYTES (80 * KIB)

/* What the store leaves free on its disk for a worker: a job's output, and the same in the log. */
#define WORKING_ROOM (32 * MIB)

/* Evicting below this would not mend a disk that something else has filled. */
#define LEAST_CAP MIB

/* The record of evictions may take about a twentieth of the cap. */
#define CAP_BYTES_AN_EVICTION (2 * KIB)

#define ROWS_A_STEP 16
#define MOST_STEPS 64

/* A rewrite of the file that is short enough to be done between two requests. */
#define QUICK_REWRITE_BYTES (16 * MIB)

static const char evictable[] = "SELECT number, bytes FROM jobs WHERE client = ? AND ended_us < ?"
				" AND NOT pinned(number) ORDER BY ended_us";

static bool is_pinned(void *context, int64_t job)
{
	const struct retention *retention = context;

	for (const struct result_pin *pin = LIST_FIRST(&retention->pins); pin;
	     pin = LIST_NEXT(pin, link))
		if (pin->job == job)
			return true;
	return false;
}

void retention_init(struct retention *retention, struct job_store *store,
		    const struct service_config *config)
{
	*retention = (struct retention){.db = store->db, .config = config};
	database_define(store->db, "pinned", is_pinned, retention);
}

void retention_pin(struct retention *retention, struct result_pin *pin, int64_t job)
{
	retention_unpin(pin);
	pin->job = job;
	LIST_INSERT_HEAD(&retention->pins, pin, link);
}

void retention_unpin(struct result_pin *pin)
{
	if (pin->job)
		LIST_REMOVE(pin, link);
	pin->job = 0;
}

uint64_t retention_used_bytes(struct retention *retention)
{
	uint64_t used = database_used_bytes(retention->db);
	uint64_t leaving = (uint64_t)database_number(
		retention->db, "SELECT sum(max(bytes, 0)) FROM leftovers", NO_VALUES);

	return used - MIN(used, leaving);
}

/* What the largest request needs of the disk stays free, so that a full store can take it. */
static uint64_t cap_on(const struct retention *retention, struct disk_space disk)
{
	const struct service_config *config = retention->config;
	uint64_t for_requests = 2 * (config->max_body + DATABASE_STEP_BYTES);
	uint64_t left_free =
		MIN(MAX(disk.available / 2, for_requests), config->workers * WORKING_ROOM);
	uint64_t cap = disk.available - MIN(disk.available, left_free);

	return MIN(config->store_bytes, MAX(cap, MIN(LEAST_CAP, disk.size / 4)));
}

uint64_t retention_cap(struct retention *retention)
{
	return cap_on(retention, database_disk(retention->db));
}

uint64_t retention_largest_request(struct retention *retention)
{
	struct disk_space disk = database_disk(retention->db);
	uint64_t cap;

	disk.available = disk.size;
	cap = cap_on(retention, disk);
	return cap - MIN(cap, EMPTY_STORE_BYTES);
}

bool retention_disk_takes(struct retention *retention, uint64_t size)
{
	return database_disk(retention->db).room >= 2 * size + DATABASE_STEP_BYTES;
}

/* How far the store is over its cap; not above 0 while it fits. */
static int64_t excess(struct retention *retention)
{
	return (int64_t)retention_used_bytes(retention) - (int64_t)retention_cap(retention);
}

static int64_t holding(struct retention *retention, const char *client)
{
	return database_number(retention->db, "SELECT bytes FROM holdings WHERE client = ?",
			       VALUES(TEXT(client)));
}

/* What cutting every other client down to `level` would free. */
static int64_t held_above(struct retention *retention, const char *client, int64_t level)
{
	return database_number(
		retention->db,
		"SELECT sum(bytes - ?1) FROM holdings WHERE bytes > ?1 AND client != ?2",
		VALUES(NUMBER(level), TEXT(client)));
}

/* What the client's own oldest results would free, counted no further than `enough`. */
static int64_t evictable_bytes(struct retention *retention, const char *client, int64_t enough)
{
	AUTO_ROW struct sql_row row =
		database_query(retention->db, evictable,
			       VALUES(TEXT(client), NUMBER(job_store_now() - LEAST_KEEP_US)));
	int64_t sum = 0;

	for (; row.found > 0 && sum < enough; sql_next(&row))
		sum += sql_number(&row, 1);
	return sum;
}

bool retention_admits(struct retention *retention, const char *client, size_t size)
{
	int64_t growth = (int64_t)size + JOB_ROW_BYTES;
	int64_t over = excess(retention);

	if (!retention_disk_takes(retention, size))
		return false;
	if (over + growth <= 0)
		return true;
	growth -= evictable_bytes(retention, client, over + growth);
	return over + growth <= held_above(retention, client, holding(retention, client) + growth);
}

/* A client that holds only requests must run them, since nothing else would free their room. */
bool retention_lets_run(struct retention *retention, const char *client)
{
	int64_t over = excess(retention);

	return over <= 0 || over <= held_above(retention, client, holding(retention, client)) ||
	       !database_number(retention->db,
				"SELECT 1 FROM jobs WHERE client = ? AND ended_us IS NOT NULL",
				VALUES(TEXT(client)));
}

/* The oldest result of the largest holder that is beyond its share and has one to give, or 0. */
static int64_t choose_victim(struct retention *retention, int64_t over)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_ROW struct sql_row holder = database_query(
		retention->db, "SELECT client, bytes FROM holdings ORDER BY bytes DESC", NO_VALUES);
	int64_t job = 0;

	for (; !job && holder.found > 0; sql_next(&holder)) {
		const char *client = sql_bytes(&arena, &holder, 0).data;

		if (over <= held_above(retention, client, sql_number(&holder, 1)))
			break;
		job = database_number(
			retention->db, evictable,
			VALUES(TEXT(client), NUMBER(job_store_now() - LEAST_KEEP_US)));
	}
	return job;
}

static bool remove_job(struct retention *retention, int64_t job)
{
	return job && database_change(retention->db, "DELETE FROM jobs WHERE number = ?",
				      VALUES(NUMBER(job)));
}

static bool evict_one(struct retention *retention)
{
	int64_t over = excess(retention);
	int64_t job = over > 0 ? choose_victim(retention, over) : 0;

	if (!job)
		return false;
	database_change(retention->db,
			"INSERT INTO evictions SELECT NULL, id, client, ended_us FROM jobs"
			" WHERE number = ?",
			VALUES(NUMBER(job)));
	return remove_job(retention, job);
}

static int64_t expiry_us(const struct retention *retention)
{
	return job_store_now() - (int64_t)(retention->config->keep_ns / 1000);
}

static bool expire_one(struct retention *retention)
{
	return remove_job(retention, database_number(retention->db,
						     "SELECT number FROM jobs WHERE ended_us < ?"
						     " AND NOT pinned(number) ORDER BY ended_us",
						     VALUES(NUMBER(expiry_us(retention)))));
}

static bool forget_an_eviction(struct retention *retention)
{
	int64_t serial = database_number(
		retention->db,
		"SELECT serial FROM evictions WHERE serial = (SELECT min(serial) FROM evictions)"
		" AND (ended_us < ? OR serial + ? <= (SELECT max(serial) FROM evictions))",
		VALUES(NUMBER(expiry_us(retention)),
		       NUMBER(retention_cap(retention) / CAP_BYTES_AN_EVICTION)));

	return serial && database_change(retention->db, "DELETE FROM evictions WHERE serial = ?",
					 VALUES(NUMBER(serial)));
}

static bool delete_leftovers(struct retention *retention)
{
	struct database *db = retention->db;
	int64_t job = database_number(db, "SELECT job FROM leftovers", NO_VALUES);
	const struct sql_value *some = VALUES(NUMBER(job), NUMBER(ROWS_A_STEP));

	if (!job)
		return false;
	if (database_change(db,
			    "DELETE FROM chunks WHERE rowid IN"
			    " (SELECT rowid FROM chunks WHERE job = ? LIMIT ?)",
			    some) == ROWS_A_STEP ||
	    database_change(db,
			    "DELETE FROM files WHERE job = ?1 AND part IN"
			    " (SELECT part FROM files WHERE job = ?1 LIMIT ?2)",
			    some) == ROWS_A_STEP)
		return database_change(db, "UPDATE leftovers SET bytes = bytes - ? WHERE job = ?",
				       VALUES(NUMBER(ROWS_A_STEP * CHUNK_BYTES), NUMBER(job)));
	return database_change(db, "DELETE FROM leftovers WHERE job = ?", VALUES(NUMBER(job)));
}

bool retention_tidy(struct retention *retention, uint64_t *evicted)
{
	uint64_t steps = database_disk(retention->db).room / (2 * DATABASE_STEP_BYTES);

	for (steps = MAX(MIN(steps, MOST_STEPS), 1); steps; steps--) {
		if (delete_leftovers(retention) || expire_one(retention) ||
		    forget_an_eviction(retention))
			continue;
		if (!evict_one(retention))
			return false;
		++*evicted;
	}
	return true;
}

void retention_scrub(struct retention *retention)
{
	database_scrub(retention->db);
	if (LIST_EMPTY(&retention->pins))
		database_make_shrinkable(retention->db, QUICK_REWRITE_BYTES);
}

bool retention_was_evicted(struct retention *retention, const char *id, const char *client)
{
	return database_number(
		retention->db,
		"SELECT 1 FROM evictions WHERE id = ? AND client = ? AND ended_us >= ?",
		VALUES(TEXT(id), TEXT(client), NUMBER(expiry_us(retention))));
}
