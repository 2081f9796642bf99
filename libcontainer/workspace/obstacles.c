#include "workspace/obstacles.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/fd.h"
#include "base/log.h"
#include "copy/below.h"
#include "workspace/owner_rights.h"
#include "workspace/racks.h"
#include "workspace/upper.h"

struct clearing {
	struct workspace *workspace;
	const struct spec *spec;
	bool has_moved;
};

mode_t kind_of_mount_point(const struct mount *mount)
{
	struct stat source;

	return text_equal(mount->type, "bind") && stat(mount->source, &source) == 0 &&
			       !S_ISDIR(source.st_mode)
		       ? S_IFREG
		       : S_IFDIR;
}

static bool move_aside(struct arena *arena, int dir, const char *name, const char *destination)
{
	const char *aside = arena_printf(arena, "%.200s.moved-%.6s", name, rack_new_name(arena));

	if (renameat2(dir, name, dir, aside, RENAME_NOREPLACE) < 0)
		return false;
	log_warning("\"%s\" was in the way of the mount on %s, and is now \"%s\"", name,
		    destination, aside);
	return true;
}

/* A character device is a whiteout, which stands for nothing. */
static bool clear_way(struct arena *arena, int top, const struct mount *mount)
{
	const struct strings names = text_split(arena, mount->destination, "/");
	struct error ignored;
	AUTO_CLOSE int dir = below_open(top, SAVED_FILES, O_PATH | O_DIRECTORY, &ignored);

	for (size_t i = 0; i < names.count && dir >= 0; i++) {
		const mode_t needed = i + 1 < names.count ? S_IFDIR : kind_of_mount_point(mount);
		struct stat found;

		if (below_look(dir, names.items[i], &found, &ignored) < 0 || !found.st_mode ||
		    S_ISCHR(found.st_mode))
			return false;
		if ((found.st_mode & S_IFMT) != needed)
			return move_aside(arena, dir, names.items[i], mount->destination);
		fd_replace(&dir, below_open(dir, names.items[i], O_PATH | O_DIRECTORY, &ignored));
	}
	return false;
}

static int clear_all_ways(void *context, struct error *err)
{
	struct clearing *clearing = context;
	struct workspace *workspace = clearing->workspace;

	(void)err;
	FOR_EACH(mount, &clearing->spec->mounts)
		clearing->has_moved |= clear_way(&workspace->arena, workspace->dir, mount);
	return 0;
}

bool obstacles_move_aside(struct workspace *workspace, const struct spec *spec)
{
	struct clearing clearing = {workspace, spec};
	struct error ignored;

	with_owner_rights(&workspace->runtime.host, clear_all_ways, &clearing, sizeof(clearing),
			  &ignored);
	return clearing.has_moved;
}
