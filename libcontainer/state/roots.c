#include "state/roots.h"

#include <glob.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"

#define DIRECTORY "%s/roots.v1"

static void drop_stale(struct arena *arena, int dir)
{
	struct strings keys;
	struct error unlisted;

	if (directory_list(arena, dir, ".", &keys, &unlisted) == 0)
		FOR_EACH(key, &keys)
			if (faccessat(dir, *key, F_OK, 0) < 0 && errno == ENOENT)
				unlinkat(dir, *key, 0);
}

void roots_note(const char *shared_directory, const char *root)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, DIRECTORY, shared_directory);
	const char *key = arena_printf(&arena, "%016" PRIx64, text_hash(root, strlen(root)));
	AUTO_CLOSE int dir = -1;
	struct error ignored;

	if (symlink(root, arena_printf(&arena, "%s/%s", path, key)) < 0 && errno != ENOENT)
		return;
	dir = directory_open_or_make(path, 0700, &ignored);
	if (dir < 0)
		return;
	drop_stale(&arena, dir);
	if (symlinkat(root, dir, key) < 0)
		return;
}

static void add_once(struct arena *arena, struct strings *roots, const char *root)
{
	if (root && !strings_contain(roots, root))
		strings_add(arena, roots, arena_strdup(arena, root));
}

static void add_matches(struct arena *arena, struct strings *roots, const char *pattern)
{
	glob_t found;

	if (glob(pattern, GLOB_ONLYDIR, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		add_once(arena, roots, found.gl_pathv[i]);
	globfree(&found);
}

/* A container that release 0.1.0 made has left no link. */
void roots_find(struct arena *arena, const char *shared_directory, struct strings *roots)
{
	static const char *const usual[] = {"docker/runtime-*/*", "containerd/runc/*"};
	const char *path = arena_printf(arena, DIRECTORY, shared_directory);
	struct strings keys;
	struct error unlisted;

	if (directory_list(arena, AT_FDCWD, path, &keys, &unlisted) == 0)
		FOR_EACH(key, &keys)
			add_once(arena, roots,
				 link_read(arena, AT_FDCWD,
					   arena_printf(arena, "%s/%s", path, *key)));
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		add_matches(arena, roots,
			    arena_printf(arena, "%s/%s", path_parent(arena, shared_directory),
					 usual[i]));
}
