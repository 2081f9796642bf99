#include "workspace/racks.h"

#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "workspace/stored.h"

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789"

enum { NEW_NAME_LENGTH = 20, LONGEST_ID = 40, LONGEST_SNAPSHOT_NAME = 128 };

const char *rack_path(struct arena *arena, const struct workspaces *all, const char *rack,
		      const char *name)
{
	return arena_printf(arena, "%s/workspaces.v1/%s%s%s", all->store, rack, name ? "/" : "",
			    name ?: "");
}

int rack_open(const struct workspaces *all, const char *rack, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	return directory_open_or_make(rack_path(&arena, all, rack, NULL), 0700, err);
}

int rack_list(struct arena *arena, const struct workspaces *all, const char *rack,
	      struct strings *names, struct error *err)
{
	*names = (struct strings){0};
	if (directory_list(arena, AT_FDCWD, rack_path(arena, all, rack, NULL), names, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	return 0;
}

int rack_lock(const struct workspaces *all, const char *rack, int operation, struct error *err)
{
	AUTO_CLOSE int dir = rack_open(all, rack, err);

	if (dir >= 0 && TEMP_FAILURE_RETRY(flock(dir, operation)) < 0)
		return fail_errno(err, "lock the %s", rack);
	return fd_take(&dir);
}

int rack_lock_entry(int dir, bool wait, struct error *err)
{
	if (TEMP_FAILURE_RETRY(flock(dir, LOCK_EX | (wait ? 0 : LOCK_NB))) == 0)
		return 1;
	return errno == EWOULDBLOCK ? 0 : fail_errno(err, "lock");
}

/* Whoever looks for leftovers locks the rack, and so never finds one that is not locked yet. */
int rack_claim_pending(const struct workspaces *all, const char *name, struct error *err)
{
	AUTO_CLOSE int rack = rack_lock(all, RACK_PENDING, LOCK_SH, err);
	AUTO_CLOSE int dir = -1;

	if (rack < 0)
		return -1;
	if (mkdirat(rack, name, 0700) < 0 ||
	    (dir = openat(rack, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return fail_errno(err, "make %s in %s", name, all->store);
	return rack_lock_entry(dir, true, err) < 0 ? -1 : fd_take(&dir);
}

const char *rack_new_name(struct arena *arena)
{
	unsigned char *name = arena_array(arena, NEW_NAME_LENGTH + 1, 1);

	while (getrandom(name, NEW_NAME_LENGTH, 0) != NEW_NAME_LENGTH && errno == EINTR)
		continue;
	for (int i = 0; i < NEW_NAME_LENGTH; i++)
		name[i] = (unsigned char)ID_CHARACTERS[name[i] % strlen(ID_CHARACTERS)];
	return (const char *)name;
}

bool workspace_id_is_valid(const char *id)
{
	return *id && strlen(id) <= LONGEST_ID && !id[strspn(id, ID_CHARACTERS)];
}

const char *snapshot_file_name(struct arena *arena, const char *name, struct error *err)
{
	if (*name && !strchr(".-", *name) && strlen(name) <= LONGEST_SNAPSHOT_NAME &&
	    !name[strspn(name, ID_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_+-.")])
		return arena_printf(arena, "%s.json", name);
	error_set(
		err, EINVAL,
		"invalid snapshot name \"%.200s\": expected up to %d letters, digits and \"_+-.\", "
		"with no dot or dash at the start",
		name, LONGEST_SNAPSHOT_NAME);
	return NULL;
}

int rack_read_snapshot(struct arena *arena, const struct workspaces *all, const char *name,
		       struct snapshot_record *record, struct error *err)
{
	const char *file = snapshot_file_name(arena, name, err);

	if (file && stored_record_read(arena, AT_FDCWD, rack_path(arena, all, RACK_SNAPSHOTS, file),
				       &snapshot_record_type, record, err) == 0)
		return 0;
	if (!file || err->code == ENOENT)
		return fail_code(err, WORKSPACE_UNKNOWN, "there is no snapshot \"%.200s\"", name);
	return -1;
}
