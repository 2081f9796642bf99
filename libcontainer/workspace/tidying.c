#include "workspace/tidying.h"

#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "workspace/life.h"
#include "workspace/owner_rights.h"
#include "workspace/racks.h"

static int add_layers_of(struct arena *arena, const char *path, bool is_snapshot,
			 struct strings *layers, struct error *err)
{
	AUTO_FREE struct arena own = {0};
	struct workspace_record workspace;
	struct snapshot_record snapshot;
	int read =
		is_snapshot
			? stored_record_read(&own, AT_FDCWD, path, &snapshot_record_type, &snapshot,
					     err)
			: stored_record_read(&own, AT_FDCWD,
					     arena_printf(&own, "%s/" WORKSPACE_RECORD_FILE, path),
					     &workspace_record_type, &workspace, err);

	if (read < 0)
		return err->code == ENOENT ? 0 : -1;
	FOR_EACH(layer, is_snapshot ? &snapshot.basis.layers : &workspace.basis.layers)
		if (!strings_contain(layers, *layer))
			strings_add(arena, layers, arena_strdup(arena, *layer));
	return 0;
}

/* A workspace that is finished meanwhile moves from the first of these racks to the second. */
static int find_needed_layers(struct arena *arena, const struct workspaces *all,
			      struct strings *layers, struct error *err)
{
	static const char *const racks[] = {RACK_PENDING, RACK_WORKSPACES, RACK_SNAPSHOTS};

	for (size_t i = 0; i < ARRAY_SIZE(racks); i++) {
		struct strings names;

		if (rack_list(arena, all, racks[i], &names, err) < 0)
			return -1;
		FOR_EACH(name, &names)
			if (**name != '.' &&
			    add_layers_of(arena, rack_path(arena, all, racks[i], *name),
					  text_equal(racks[i], RACK_SNAPSHOTS), layers, err) < 0)
				return -1;
	}
	return 0;
}

/* Where a record cannot be read, any layer may be needed. */
static int take_in_unneeded_layers(const struct workspaces *all, int dir, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int rack = rack_lock(all, RACK_LAYERS, LOCK_EX, err);
	struct strings needed = {0};
	struct strings layers;

	if (rack < 0 || rack_list(&arena, all, RACK_LAYERS, &layers, err) < 0 ||
	    (layers.count && find_needed_layers(&arena, all, &needed, err) < 0))
		return -1;
	FOR_EACH(layer, &layers)
		if (!strings_contain(&needed, *layer) && renameat(rack, *layer, dir, *layer) < 0)
			return fail_errno(err, "move %s", *layer);
	return 0;
}

static int end_workspace(const struct workspaces *all, const char *id, struct error *err)
{
	AUTO_WORKSPACE struct workspace *workspace = opened_new(all, id);

	return opened_look(workspace, err) < 0 ? -1 : life_end(workspace, err);
}

int tidy_pending(const struct workspaces *all, const char *name, int dir, bool frees_layers,
		 struct error *err)
{
	AUTO_CLOSE int rack = rack_open(all, RACK_PENDING, err);
	struct error kept;

	if (rack < 0 || (workspace_id_is_valid(name) && end_workspace(all, name, err) < 0))
		return -1;

	/* Of two that are destroyed at once, each would else leave a layer for the other's sake. */
	unlinkat(dir, WORKSPACE_RECORD_FILE, 0);
	if (frees_layers && take_in_unneeded_layers(all, dir, &kept) < 0)
		log_warning("the files of removed snapshots are kept: %s", kept.text);
	return owner_remove(&all->runtime->host, rack, name, err);
}

/* Returns it locked, if it is still there and nobody else has it. */
static int claim_leftover(const struct workspaces *all, const char *name)
{
	struct error err;
	AUTO_CLOSE int rack = rack_lock(all, RACK_PENDING, LOCK_EX, &err);
	AUTO_CLOSE int dir = rack < 0 ? -1 : openat(rack, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (dir < 0 || rack_lock_entry(dir, false, &err) <= 0 ||
	    fstatat(rack, name, &status, 0) < 0)
		return -1;
	return fd_take(&dir);
}

void tidy_leftovers(const struct workspaces *all)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names = {0};
	struct error err;

	rack_list(&arena, all, RACK_PENDING, &names, &err);
	FOR_EACH(name, &names) {
		AUTO_CLOSE int dir = claim_leftover(all, *name);

		if (dir >= 0 && tidy_pending(all, *name, dir, true, &err) < 0)
			log_warning("clear what is left of %s: %s", *name, err.text);
	}
}
