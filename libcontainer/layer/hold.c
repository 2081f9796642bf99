#include "layer/hold.h"

#include <sys/file.h>
#include <sys/mount.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/sha256.h"
#include "layer/held.h"

#define LINK "layer"
#define OWNER "owner"
#define LONGEST_WAIT_SECONDS (7UL * 24 * 60 * 60)

static const char *unsaved_mark(struct hold *hold)
{
	return arena_printf(&hold->arena, "%s/unsaved/%s", path_parent(&hold->arena, hold->path),
			    path_name(hold->path));
}

/* The time of day, in nanoseconds, at which a save failed; or 0. */
static uint64_t unsaved_since(struct hold *hold)
{
	struct stat mark;

	if (lstat(unsaved_mark(hold), &mark) < 0)
		return 0;
	return (uint64_t)mark.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)mark.st_mtim.tv_nsec;
}

/* 1 with the lock, and 0 where there is no such hold, or no longer. */
static int lock(struct hold *hold, const char *path, struct error *err)
{
	struct stat status;

	hold->path = arena_strdup(&hold->arena, path);
	fd_replace(&hold->dir, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	if (hold->dir < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open %s", path);
	if (flock(hold->dir, LOCK_EX) < 0 || fstat(hold->dir, &status) < 0)
		return fail_errno(err, "lock %s", path);
	if (status.st_nlink == 0)
		fd_close(&hold->dir);
	return hold->dir >= 0;
}

static int lock_own(struct hold *hold, int holder_dir, struct error *err)
{
	const char *path = link_read(&hold->arena, holder_dir, LINK);

	if (!path)
		return errno == ENOENT ? 0 : fail_errno(err, "read the link to the layer");
	return lock(hold, path, err);
}

/* 1 with the directory of the container that has the hold, and 0 where none has. */
static int find_owner(struct hold *hold, const char **owner, struct error *err)
{
	const char *back;

	*owner = link_read(&hold->arena, hold->dir, OWNER);
	back = *owner ? link_read(&hold->arena, AT_FDCWD,
				  arena_printf(&hold->arena, "%s/" LINK, *owner))
		      : NULL;
	if (!back && errno != ENOENT && errno != ENOTDIR)
		return fail_errno(err, "find the owner of %s", hold->path);
	return text_equal(back, hold->path);
}

static int remove_hold(struct hold *hold, struct error *err)
{
	if (held_clear(hold, err) < 0)
		return -1;
	if (rmdir(hold->path) < 0 || (unlink(unsaved_mark(hold)) < 0 && errno != ENOENT))
		return fail_errno(err, "remove %s", hold->path);
	return 0;
}

/* A layer that is known only by its mount point may lack that between two starts. */
static bool layer_is_gone(struct hold *hold)
{
	uint64_t waited = (uint64_t)time(NULL) - unsaved_since(hold) / NS_PER_SECOND;

	return access(hold->terms.layer, F_OK) < 0 && errno == ENOENT &&
	       (hold->terms.is_upper || waited > LONGEST_WAIT_SECONDS);
}

/* Nobody tells the runtime when an engine removes a stopped container. */
static void drop_if_layer_is_gone(const char *holds, int marks, const char *key)
{
	AUTO_HOLD struct hold hold = HOLD_NONE;
	const char *owner;
	struct error err;

	if (faccessat(marks, key, F_OK, 0) == 0 || errno != ENOENT)
		return;
	if (lock(&hold, arena_printf(&hold.arena, "%s/%s", holds, key), &err) == 0)
		unlinkat(marks, key, 0);
	if (hold.dir < 0 || find_owner(&hold, &owner, &err) != 0 ||
	    held_read_terms(&hold, &err) <= 0 || !layer_is_gone(&hold))
		return;
	log_debug("drop the unsaved scratch space of %s, which is gone", hold.terms.layer);
	if (remove_hold(&hold, &err) < 0)
		log_warning("drop unsaved scratch space: %s", err.text);
}

static void sweep_unsaved(struct arena *arena, const char *holds)
{
	AUTO_CLOSE int marks =
		open(arena_printf(arena, "%s/unsaved", holds), O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct strings keys;
	struct error unlisted;

	if (marks >= 0 && directory_list(arena, marks, ".", &keys, &unlisted) == 0)
		FOR_EACH(key, &keys)
			drop_if_layer_is_gone(holds, marks, *key);
}

/* The engine has mounted the layer anew, and no view lies on it yet. */
static int finish_earlier_hold(struct hold *hold, const struct hold_terms *now, struct error *err)
{
	const struct lasting_terms terms = {.is_final = true, .returned = unsaved_since(hold)};
	AUTO_CLOSE int layer = -1;
	int found = held_read_terms(hold, err);

	if (found <= 0)
		return found < 0 ? -1 : held_clear(hold, err);
	layer = held_unpin(hold, err) < 0 ? -1 : beneath_uncover(&now->root, err);
	if (layer < 0 || held_save(hold, layer, terms, err) < 0)
		return fail_context(err, "save the scratch space of the container's last run");
	unlink(unsaved_mark(hold));
	return held_clear(hold, err);
}

static int make_and_lock(struct hold *hold, const char *path, struct error *err)
{
	int locked = 0;

	while (locked == 0) {
		AUTO_CLOSE int made = directory_open_or_make(path, 0700, err);

		locked = made < 0 ? -1 : lock(hold, path, err);
	}
	return locked;
}

int hold_take(const struct hold_request *request, struct error *err)
{
	AUTO_HOLD struct hold hold = HOLD_NONE;
	struct arena *arena = &hold.arena;
	const char *layer = request->terms.layer;
	const char *holds = arena_printf(arena, "%s/layers.v1", request->shared_directory);
	const char *path =
		arena_printf(arena, "%s/%.32s", holds, sha256_hex(arena, layer, strlen(layer)));
	const char *owner;
	int owned;

	sweep_unsaved(arena, holds);
	if (symlinkat(path, request->holder_dir, LINK) < 0)
		return fail_errno(err, "link to the layer");
	if (make_and_lock(&hold, path, err) < 0 || (owned = find_owner(&hold, &owner, err)) < 0)
		return -1;
	if (owned && !text_equal(owner, request->holder_path))
		return unlinkat(request->holder_dir, LINK, 0) < 0 ? fail_errno(err, "unlink") : 0;
	if (finish_earlier_hold(&hold, &request->terms, err) < 0)
		return -1;
	hold.terms = request->terms;
	if (symlinkat(request->holder_path, hold.dir, OWNER) < 0)
		return fail_errno(err, "take %s", path);
	return held_write_terms(&hold, err) < 0 ? -1 : 1;
}

int hold_keep(int holder_dir, enum hold_mount which, int tree, struct error *err)
{
	AUTO_HOLD struct hold hold = HOLD_NONE;
	int found = lock_own(&hold, holder_dir, err);

	if (found <= 0)
		return found < 0 ? -1 : fail(err, "the container has no hold on its layer");
	return held_attach(&hold, which, tree, err);
}

static int open_own(struct hold *hold, int holder_dir, struct error *err)
{
	int found = lock_own(hold, holder_dir, err);

	return found <= 0 ? found : held_read_terms(hold, err);
}

int hold_pin(int holder_dir, struct error *err)
{
	AUTO_HOLD struct hold hold = HOLD_NONE;
	int found = open_own(&hold, holder_dir, err);
	const char *path = hold.terms.pinned;

	if (found <= 0 || !path)
		return found < 0 ? -1 : 0;
	return mount(path, path, NULL, MS_BIND, NULL) < 0 ? fail_errno(err, "bind %s", path) : 0;
}

int hold_adopt(int holder_dir, struct error *err)
{
	AUTO_HOLD struct hold hold = HOLD_NONE;
	int found = open_own(&hold, holder_dir, err);

	return found <= 0 ? found : held_adopt(&hold, err);
}

int hold_save(int holder_dir, struct error *err)
{
	AUTO_HOLD struct hold hold = HOLD_NONE;
	AUTO_CLOSE int layer = -1;
	int found = open_own(&hold, holder_dir, err);

	if (found <= 0 || held_adopt(&hold, err) < 0)
		return found ? -1 : 0;
	if (!hold.terms.kept_paths.count)
		return 0;
	layer = beneath_open(&hold.terms.root, err);
	return layer < 0 ? -1 : held_save(&hold, layer, (struct lasting_terms){0}, err);
}

static int keep_unsaved(struct hold *hold, const struct error *why, struct error *err)
{
	const char *mark = unsaved_mark(hold);
	AUTO_CLOSE int marks = directory_open_or_make(path_parent(&hold->arena, mark), 0700, err);

	if (marks < 0)
		return -1;
	if ((symlink(hold->terms.layer, mark) < 0 && errno != EEXIST) ||
	    (unlinkat(hold->dir, OWNER, 0) < 0 && errno != ENOENT))
		return fail_errno(err, "keep the unsaved scratch space");
	log_warning("scratch space stays in memory until the container's next start: %s",
		    why->text);
	return 0;
}

int hold_release(const char *holder_path, int holder_dir, struct error *err)
{
	AUTO_HOLD struct hold hold = HOLD_NONE;
	AUTO_CLOSE int layer = -1;
	const char *owner;
	struct error why;
	int found = open_own(&hold, holder_dir, err);
	int owned = found < 0 || hold.dir < 0 ? found : find_owner(&hold, &owner, err);

	if (owned < 0 || hold.dir < 0 || (owned && !text_equal(owner, holder_path)))
		return owned < 0 ? -1 : 0;
	if (found) {
		if (held_adopt(&hold, err) < 0 || held_unpin(&hold, err) < 0)
			return -1;
		layer = beneath_uncover(&hold.terms.root, &why);
		if (layer < 0 && why.code != ENOENT)
			return fail_code(err, why.code, "%s", why.text);
		if (held_is_worth_saving(&hold) && !layer_is_gone(&hold) &&
		    (layer < 0 ||
		     held_save(&hold, layer, (struct lasting_terms){.is_final = true}, &why) < 0))
			return keep_unsaved(&hold, &why, err);
		if (hold.terms.writes_upper && held_hand_back(&hold, layer, err) < 0)
			return -1;
	}
	return remove_hold(&hold, err);
}
