/* Snapshots: a workspace's upper layer, kept on disk as one more lower layer for later ones. */
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/number.h"
#include "workspace/entering.h"
#include "workspace/life.h"
#include "workspace/racks.h"
#include "workspace/steward.h"
#include "workspace/tidying.h"
#include "workspace/upper.h"

enum {
	MOST_LAYERS = 400, /* an overlay takes 500 */
	FREE_SHARE = 20,   /* of the disk is left free, up to MOST_KEPT_FREE */
};

#define MOST_KEPT_FREE (2 * GIB)

int snapshot_list(const struct workspaces *all, struct strings *names, struct error *err)
{
	struct arena *arena = all->runtime->arena;
	struct strings files;

	*names = (struct strings){0};
	tidy_leftovers(all);
	if (rack_list(arena, all, RACK_SNAPSHOTS, &files, err) < 0)
		return -1;
	FOR_EACH(file, &files)
		if (**file != '.' && text_ends_with(*file, ".json"))
			strings_add(arena, names,
				    arena_copy(arena, *file, strlen(*file) - strlen(".json")));
	return 0;
}

int snapshot_describe(const struct workspaces *all, const char *name, struct snapshot_facts *facts,
		      struct error *err)
{
	struct snapshot_record record;

	if (rack_read_snapshot(all->runtime->arena, all, name, &record, err) < 0)
		return -1;
	*facts = (struct snapshot_facts){name, record.created, record.basis.image_name,
					 record.bytes, record.labels};
	return 0;
}

/* A layer's name ends with its size, which so counts for as long as the layer is there. */
static int measure_layers(struct workspace *workspace, uint64_t *total, struct error *err)
{
	struct strings layers;

	if (rack_list(&workspace->arena, &workspace->all, RACK_LAYERS, &layers, err) < 0)
		return -1;
	FOR_EACH(layer, &layers) {
		uint64_t bytes;

		if (strchr(*layer, '-') && parse_u64(strchr(*layer, '-') + 1, &bytes))
			*total += bytes;
	}
	return 0;
}

struct room {
	uint64_t bytes;
	const char *why; /* there is no more */
};

static void narrow(struct room *room, uint64_t whole, uint64_t taken, const char *why)
{
	uint64_t left = whole > taken ? whole - taken : 0;

	if (left < room->bytes)
		*room = (struct room){left, why};
}

static int narrow_to_store(struct workspace *workspace, struct room *room, struct error *err)
{
	struct arena *arena = &workspace->arena;
	struct settings settings;
	uint64_t used = 0;
	uint64_t cap;

	if (settings_load(arena, &settings, err) < 0 || measure_layers(workspace, &used, err) < 0)
		return -1;
	cap = settings.snapshot_store_bytes ?: UINT64_MAX;
	narrow(room, cap, used,
	       arena_printf(arena,
			    "snapshots may take %s in all; remove some, or raise snapshot_store "
			    "in " SETTINGS_FILE,
			    format_size(arena, cap)));
	return 0;
}

static int find_room(struct workspace *workspace, uint64_t most_bytes, struct room *room,
		     struct error *err)
{
	struct arena *arena = &workspace->arena;
	struct statvfs disk;

	*room = (struct room){most_bytes ?: UINT64_MAX, "its files are larger than it may be"};
	if (narrow_to_store(workspace, room, err) < 0)
		return -1;
	if (fstatvfs(workspace->dir, &disk) < 0)
		return fail_errno(err, "measure %s", workspace->all.store);
	narrow(room, disk.f_bavail * disk.f_frsize,
	       MIN(disk.f_blocks * disk.f_frsize / FREE_SHARE, MOST_KEPT_FREE),
	       arena_printf(arena, "it would all but fill the disk of %s", workspace->all.store));
	return 0;
}

static int copy_frozen(struct workspace *workspace, int draft, uint64_t most_bytes, uint64_t *bytes,
		       struct error *err)
{
	struct room room;
	struct error later;
	int result;

	if (find_room(workspace, most_bytes, &room, err) < 0 ||
	    life_set_frozen(workspace, true, err) < 0)
		return -1;
	result = upper_copy(workspace, draft, SAVED_FILES, room.bytes ?: 1, bytes, err);
	if (result < 0 && err->code == EFBIG)
		error_set(err, EFBIG, "%s", room.why);
	if (!opened_has_mark(workspace, MARK_PAUSED) &&
	    life_set_frozen(workspace, false, result < 0 ? &later : err) < 0)
		return -1;
	if (result == 0 && syncfs(draft) < 0)
		return fail_errno(err, "flush its files to the disk");
	return result;
}

/* Another snapshot may have taken the room while this one was copied. It is on the disk already. */
static int check_store_has_room(struct workspace *workspace, uint64_t bytes, struct error *err)
{
	struct room room = {UINT64_MAX};

	if (narrow_to_store(workspace, &room, err) < 0)
		return -1;
	return bytes > room.bytes ? fail_code(err, EFBIG, "%s", room.why) : 0;
}

static int check_name_is_free(int rack, const char *file, struct error *err)
{
	if (faccessat(rack, file, F_OK, 0) < 0)
		return 0;
	return fail_code(err, EEXIST, "that name is in use; remove the old snapshot first");
}

/* A layer whose record is never written is removed with the draft that a killed caller leaves. */
static int publish(struct workspace *workspace, int rack, const char *file, int draft,
		   struct snapshot_record *record, struct error *err)
{
	struct arena *arena = &workspace->arena;
	const char *layer =
		arena_printf(arena, "%s-%ju", rack_new_name(arena), (uintmax_t)record->bytes);
	AUTO_CLOSE int layers = rack_lock(&workspace->all, RACK_LAYERS, LOCK_EX, err);
	AUTO_IMAGE struct image image = IMAGE_NONE;

	record->basis.layers = (struct strings){0};
	strings_add(arena, &record->basis.layers, layer);
	FOR_EACH(earlier, &workspace->record.basis.layers)
		strings_add(arena, &record->basis.layers, *earlier);
	if (layers < 0 || check_name_is_free(rack, file, err) < 0 ||
	    check_store_has_room(workspace, record->bytes, err) < 0 ||
	    opened_pin_image(workspace, rack_path(arena, &workspace->all, RACK_SNAPSHOTS, file),
			     &image, err) < 0 ||
	    stored_record_write(draft, "snapshot.json", &snapshot_record_type, record, true, err) <
		    0)
		return -1;
	if (renameat(draft, SAVED_FILES, layers, layer) < 0 || fsync(layers) < 0 ||
	    renameat(draft, "snapshot.json", rack, file) < 0 || fsync(rack) < 0)
		return fail_errno(err, "put it in place");
	return 0;
}

static int take(struct workspace *workspace, const struct snapshot_request *request,
		const char *file, struct error *err)
{
	const char *name = arena_printf(&workspace->arena, PENDING_LAYERS "%s",
					rack_new_name(&workspace->arena));
	AUTO_CLOSE int rack = rack_open(&workspace->all, RACK_SNAPSHOTS, err);
	struct snapshot_record record = {WORKSPACE_RECORD_VERSION,
					 clock_timestamp(&workspace->arena),
					 workspace->record.basis, .labels = request->labels};
	AUTO_CLOSE int draft = -1;
	struct error later;
	int result;

	if (rack < 0 || check_name_is_free(rack, file, err) < 0)
		return -1;
	if (record.basis.layers.count >= MOST_LAYERS)
		return fail_code(err, EMLINK,
				 "its workspace stands on %d snapshots, which is the most",
				 MOST_LAYERS);
	draft = rack_claim_pending(&workspace->all, name, err);
	if (draft < 0)
		return -1;
	result = copy_frozen(workspace, draft, request->most_bytes, &record.bytes, err);
	if (result == 0)
		result = publish(workspace, rack, file, draft, &record, err);
	if (tidy_pending(&workspace->all, name, draft, result < 0, &later) < 0)
		log_warning("%s", later.text);
	return result;
}

/* No freezer stops a copy into it. The wait for that must not hold up other calls. */
static struct workspace *enter_between_copies(const struct workspaces *all, const char *id,
					      enum need need, struct error *err)
{
	for (;;) {
		struct workspace *workspace = workspace_enter(all, id, need, err);

		if (!workspace || workspace->live < 0 ||
		    flock(workspace->live, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return workspace;
		opened_unlock(workspace);
		TEMP_FAILURE_RETRY(flock(workspace->live, LOCK_EX));
		opened_close(&workspace);
	}
}

int workspace_snapshot(const struct workspaces *all, const char *id,
		       const struct snapshot_request *request, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *file = snapshot_file_name(&arena, request->name, err);
	AUTO_WORKSPACE struct workspace *workspace =
		file ? enter_between_copies(all, id, NEED_AS_IT_IS, err) : NULL;
	int result;

	/* One that was never saved has no files but those that waking makes. */
	if (workspace && workspace->container.dir < 0 && !opened_has_mark(workspace, SAVED_FILES)) {
		opened_close(&workspace);
		workspace = enter_between_copies(all, id, NEED_AWAKE, err);
	}
	if (!workspace)
		return -1;
	result = take(workspace, request, file, err);
	steward_tell(workspace, NEWS_OF_USE, -1);
	return result < 0 ? fail_context(err, "snapshot \"%s\"", request->name) : 0;
}

/* One whose record is damaged can be removed too. */
int snapshot_remove(const struct workspaces *all, const char *name, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *pending = arena_printf(&arena, PENDING_LAYERS "%s", rack_new_name(&arena));
	struct snapshot_record record;
	bool is_known = rack_read_snapshot(&arena, all, name, &record, err) == 0;
	AUTO_CLOSE int dir = -1;
	const char *path;

	if (!is_known && err->code == WORKSPACE_UNKNOWN)
		return -1;
	tidy_leftovers(all);
	path = rack_path(&arena, all, RACK_SNAPSHOTS, snapshot_file_name(&arena, name, err));
	dir = rack_claim_pending(all, pending, err);
	if (dir < 0)
		return -1;
	if (unlink(path) < 0 && errno != ENOENT)
		return fail_errno(err, "remove %s", path);
	if (is_known && record.basis.image)
		image_unpin(&all->runtime->host, record.basis.image->digest, path);
	return tidy_pending(all, pending, dir, true, err);
}
