#include "policy/guards.h"

#include "base/path.h"
#include "policy/engines.h"
#include "policy/guarded_paths.h"
#include "policy/homes.h"

struct guard_search {
	const struct locator *locator;
	struct guards *guards;
	bool has_binds;
};

static struct guard *add(const struct guard_search *search, struct guard guard, const char *path)
{
	guard.place = (struct place){path};
	return memcpy(list_add(search->locator->arena, search->guards), &guard, sizeof(guard));
}

/* A mount below a directory of homes is a home, and one below a system directory a part of it. */
static void guard_mounts_below(const struct guard_search *search, struct guard top)
{
	FOR_EACH(entry, search->locator->mounts) {
		const char *rest = path_below(entry->point, top.place.path);
		struct guard guard = {top.name, GUARD_WRITES};

		if (!rest || !*rest || (top.rules & GUARD_EACH_CHILD && strchr(rest, '/')))
			continue;
		if (top.rules & GUARD_EACH_CHILD)
			guard = (struct guard){entry->point, GUARD_WHOLE, top.parts};
		add(search, guard, NULL)->place = place_of_mount(entry);
	}
}

static int guard_known_paths(const struct guard_search *search, struct error *err)
{
	const char *missing = NULL;

	for (const struct guard *row = guarded_paths; row->name; row++) {
		struct guard *guard = add(search, *row, row->name);
		int found;

		if ((!search->has_binds && !(row->rules & GUARD_TREE)) ||
		    (missing && path_below(row->name, missing)))
			continue;
		found = place_find(search->locator, row->name, &guard->place, err);
		if (found < 0)
			return -1;
		missing = found ? NULL : row->name;
		if (row->rules & GUARD_ITS_MOUNTS)
			guard_mounts_below(search, *guard);
	}
	return 0;
}

/* Both the name and what it leads to: whoever can replace a link on the way chooses the file. */
static int guard_own(const struct guard_search *search, const char *path, const char *name,
		     unsigned rules, struct error *err)
{
	const struct guard guard = {name, rules};

	if (!path)
		return 0;
	add(search, guard, path_absolute(search->locator->arena, "/", path));
	if (!search->has_binds && !(rules & GUARD_PROGRAM))
		return 0;
	return place_foresee(search->locator, path, &add(search, guard, NULL)->place, err);
}

/* All but startContainer's run on the host, with the caller's rights. */
static int guard_hooks(const struct guard_search *search, const struct spec *spec,
		       struct error *err)
{
	for (enum hook_kind kind = 0; kind < HOOK_KINDS; kind++)
		FOR_EACH(hook, &spec->hooks.of[kind])
			if (kind != HOOK_START_CONTAINER &&
			    guard_own(search, hook->path,
				      "the program of a hook, which runs on the host",
				      GUARD_WRITES | GUARD_PROGRAM, err) < 0)
				return -1;
	return 0;
}

/* A binary that runs from a detached view has no path that a bind could reach. */
static int guard_binary(const struct guard_search *search, struct error *err)
{
	struct guard binary = {"redoubt's binary", GUARD_WRITES};

	if (place_find(search->locator, "/proc/self/exe", &binary.place, err) < 0)
		return -1;
	if (binary.place.mount)
		*list_add(search->locator->arena, search->guards) = binary;
	return 0;
}

static bool is_guarded(const struct guard_search *search, const char *path)
{
	FOR_EACH(guard, search->guards)
		if (guard->parts && text_equal(guard->name, path))
			return true;
	return false;
}

/* Other things may lie beside a moved engine's directories, so its children are not all guarded. */
static int guard_engine_of(const struct guard_search *search, const char *path, struct error *err)
{
	const char *root = path ? engine_root_above(search->locator->arena, path) : NULL;
	struct guard *guard;

	if (!root || is_guarded(search, root))
		return 0;
	guard = add(search, (struct guard){root, GUARD_WHOLE, engine_parts}, root);
	return place_find(search->locator, root, &guard->place, err) < 0 ? -1 : 0;
}

/*
 * The config shows where its own engine keeps its state, and the mount table where others that run
 * containers do. An idle one shows only by what the binds hold.
 */
static int guard_moved_engines(const struct guard_search *search, const struct spec *spec,
			       const struct strings *in_binds, struct error *err)
{
	FOR_EACH(path, in_binds)
		if (guard_engine_of(search, *path, err) < 0)
			return -1;
	if (guard_engine_of(search, spec->root.path, err) < 0)
		return -1;
	FOR_EACH(mount, &spec->mounts)
		if (guard_engine_of(search, mount->source, err) < 0)
			return -1;
	FOR_EACH(entry, search->locator->mounts)
		if (guard_engine_of(search, mount_upper_layer(search->locator->arena, entry), err) <
		    0)
			return -1;
	return 0;
}

/* These are not looked up, since a home may be on a dead server. */
static int guard_homes(const struct guard_search *search, const struct host *host,
		       const struct bind_findings *binds, struct error *err)
{
	struct arena *arena = search->locator->arena;
	struct strings homes = {0};

	if (homes_of_local_users(arena, &homes, err) < 0 ||
	    (binds->count && homes_of_others(arena, host, &binds->owners, &homes, err) < 0))
		return -1;
	FOR_EACH(path, &homes) {
		const char *home = path_absolute(arena, "/home", *path);

		if (home[1] && !text_equal(home, "/root") &&
		    !text_equal(path_parent(arena, home), "/home"))
			add(search, (struct guard){home, GUARD_WHOLE, home_parts}, home);
	}
	return 0;
}

int guards_find(const struct locator *locator, const struct host *host,
		const struct runtime_paths *paths, const struct spec *spec,
		const struct bind_findings *binds, struct guards *guards, struct error *err)
{
	static const char state[] = "redoubt's state";
	const struct guard_search search = {locator, guards, binds->count};

	if (guard_known_paths(&search, err) < 0 ||
	    guard_own(&search, paths->state_root, state, GUARD_SECRET, err) < 0 ||
	    guard_own(&search, host_shared_directory(host), state, GUARD_WHOLE | GUARD_WRITES,
		      err) < 0 ||
	    guard_own(&search, paths->audit_log, "redoubt's audit log", GUARD_WRITES, err) < 0 ||
	    guard_hooks(&search, spec, err) < 0 || guard_homes(&search, host, binds, err) < 0)
		return -1;
	if (!binds->count)
		return 0;
	if (guard_binary(&search, err) < 0)
		return -1;
	return guard_moved_engines(&search, spec, &binds->engine_paths, err);
}
