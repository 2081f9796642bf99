#include "serve/store/tables.h"

#define OF_A_JOB "job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE"

static const char version_1[] =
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
	"CREATE INDEX parts ON chunks (job, part);";

/*
 * holdings    what each client's jobs take together; the triggers keep it true
 * leftovers   removed jobs whose chunks are still to be deleted, a few at a time. That is why
 *             foreign keys are off: their cascade would need the whole result's size in free room.
 * evictions   the ids that answer 410
 * padding     how many bytes of a body or a chunk come before its data; see database_pad()
 */
static const char version_2[] =
	"ALTER TABLE jobs ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;"
	"ALTER TABLE requests ADD COLUMN padding INTEGER NOT NULL DEFAULT 0;"
	"ALTER TABLE chunks ADD COLUMN padding INTEGER NOT NULL DEFAULT 0;"
	"UPDATE jobs SET bytes = 512"
	" + (SELECT total(length(body)) FROM requests WHERE job = number)"
	" + (SELECT total(length(data)) FROM chunks WHERE job = number);"
	"CREATE INDEX results ON jobs (client, ended_us) WHERE ended_us IS NOT NULL;"
	"CREATE TABLE holdings (client TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;"
	"INSERT INTO holdings SELECT client, sum(bytes) FROM jobs GROUP BY client;"
	"CREATE TABLE leftovers (job INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);"
	"CREATE TABLE evictions (serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,"
	" client TEXT NOT NULL, ended_us INTEGER NOT NULL);"
	"CREATE TRIGGER added AFTER INSERT ON jobs BEGIN"
	" INSERT INTO holdings VALUES (new.client, new.bytes)"
	"  ON CONFLICT (client) DO UPDATE SET bytes = bytes + new.bytes; END;"
	"CREATE TRIGGER resized AFTER UPDATE OF bytes ON jobs BEGIN"
	" UPDATE holdings SET bytes = bytes + new.bytes - old.bytes WHERE client = new.client; END;"
	"CREATE TRIGGER removed AFTER DELETE ON jobs BEGIN"
	" UPDATE holdings SET bytes = bytes - old.bytes WHERE client = old.client;"
	" DELETE FROM holdings WHERE client = old.client AND bytes = 0;"
	" DELETE FROM requests WHERE job = old.number;"
	" INSERT INTO leftovers VALUES (old.number, old.bytes); END;";

int tables_upgrade(struct database *db, struct error *err)
{
	static const char *const steps[TABLES_VERSION] = {version_1, version_2};
	int version = (int)database_number(db, "PRAGMA user_version", NO_VALUES);
	AUTO_FREE struct arena arena = {0};

	if (version < 0)
		return fail(err, "it has schema version %d", version);
	for (int step = version; step < TABLES_VERSION; step++)
		database_change_all(db, arena_printf(&arena, "%s PRAGMA user_version = %d",
						     steps[step], step + 1));
	if (database_commit(db, err) == 0)
		return 0;
	if (version && database_disk(db).room == 0)
		return fail_code(err, ENOSPC,
				 "its disk has no room to upgrade it from schema version %d; "
				 "nothing is lost, so enlarge the disk or move the whole state "
				 "directory to a larger one",
				 version);
	return version ? fail_context(err, "upgrade it from schema version %d", version) : -1;
}
