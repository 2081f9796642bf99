#include "workspace/covers.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include "base/fd.h"
#include "base/log.h"
#include "copy/attributes.h"
#include "copy/below.h"
#include "workspace/obstacles.h"
#include "workspace/owner_rights.h"
#include "workspace/racks.h"
#include "workspace/upper.h"

/* A path as the snapshot's layers show it together. */
struct way {
	struct workspace *workspace;
	int rack; /* of the layers */
	struct strings names;
	mode_t end;		    /* the kind that the last name must be */
	struct strings directories; /* in the rack: the topmost for each of the first names */
	mode_t obstacle;	    /* the kind of the name after those, if that is wrong; else 0 */
};

static mode_t kind_needed(const struct way *way, size_t index)
{
	return index + 1 < way->names.count ? S_IFDIR : way->end;
}

/* One that was made anew, or renamed, does not show what the layers below have at its path. */
static bool hides_lower(const struct way *way, const char *path)
{
	struct arena *arena = &way->workspace->arena;
	const char *space = way->workspace->runtime.host.privileged ? "trusted" : "user";
	struct error ignored;
	AUTO_CLOSE int dir = below_open(way->rack, path, O_RDONLY | O_DIRECTORY, &ignored);

	return fgetxattr(dir, arena_printf(arena, "%s.overlay.opaque", space), NULL, 0) >= 0 ||
	       fgetxattr(dir, arena_printf(arena, "%s.overlay.redirect", space), NULL, 0) >= 0;
}

/* Returns whether the layers below this one have a say. A character device is a whiteout. */
static bool follow_in_layer(struct way *way, const char *path)
{
	struct arena *arena = &way->workspace->arena;
	bool goes_on = true;

	for (size_t i = 0; i < way->names.count; i++) {
		const bool is_topmost = i == way->directories.count;
		struct error ignored;
		struct stat found;

		path = arena_printf(arena, "%s/%s", path, way->names.items[i]);
		if (below_look(way->rack, path, &found, &ignored) < 0 || !found.st_mode)
			break;
		if (is_topmost && !S_ISCHR(found.st_mode) &&
		    (found.st_mode & S_IFMT) != kind_needed(way, i))
			way->obstacle = found.st_mode & S_IFMT;
		if (way->obstacle || !S_ISDIR(found.st_mode))
			return false;
		if (is_topmost)
			strings_add(arena, &way->directories, path);
		goes_on &= !hides_lower(way, path);
	}
	return goes_on;
}

static struct way follow(struct workspace *workspace, int rack, const char *path, mode_t end)
{
	struct way way = {workspace, rack, text_split(&workspace->arena, path, "/"), end};

	FOR_EACH(layer, &workspace->record.basis.layers)
		if (!follow_in_layer(&way, *layer))
			break;
	return way;
}

bool snapshot_blocks(struct workspace *workspace, const char *path)
{
	struct error ignored;
	AUTO_CLOSE int rack = rack_open(&workspace->all, RACK_LAYERS, &ignored);

	return rack >= 0 && follow(workspace, rack, path, S_IFDIR).obstacle;
}

/* Opens a directory of the upper layer, which is as the snapshot's that it will stand for. */
static int copy_up(int rack, const char *model, int parent, const char *name, struct error *err)
{
	AUTO_CLOSE int from = below_open(rack, model, O_RDONLY | O_DIRECTORY, err);
	AUTO_CLOSE int dir = -1;
	struct stat status;

	if (from < 0)
		return -1;
	if (fstat(from, &status) < 0 || (mkdirat(parent, name, 0700) < 0 && errno != EEXIST))
		return fail_errno(err, "make %s", name);
	dir = below_open(parent, name, O_RDONLY | O_DIRECTORY, err);
	if (dir < 0 ||
	    attributes_mirror_extended(&(struct copy){COPY_MIRROR}, from, dir, err) < 0 ||
	    attributes_set_access(dir, (struct owner){status.st_uid, status.st_gid},
				  &status.st_mode, err) < 0)
		return -1;
	return fd_take(&dir);
}

/* Returns 0 where it is covered already, else 1. */
static int cover(const struct way *way, struct error *err)
{
	const struct workspace *workspace = way->workspace;
	const size_t depth = way->directories.count;
	const char *name = way->names.items[depth];
	AUTO_CLOSE int dir = copy_up(way->rack, workspace->record.basis.layers.items[0],
				     workspace->dir, SAVED_FILES, err);

	for (size_t i = 0; i < depth && dir >= 0; i++)
		fd_replace(&dir, copy_up(way->rack, way->directories.items[i], dir,
					 way->names.items[i], err));
	if (dir < 0)
		return -1;
	if ((kind_needed(way, depth) == S_IFDIR ? mkdirat(dir, name, 0700)
						: mknodat(dir, name, S_IFREG | 0600, 0)) < 0)
		return errno == EEXIST ? 0 : fail_errno(err, "make %s", name);
	return fchmodat(dir, name, 0755, 0) < 0 ? fail_errno(err, "chmod %s", name) : 1;
}

struct covering {
	struct workspace *workspace;
	const struct spec *spec;
	bool with_links;
	bool has_covered;
};

static int cover_all(void *context, struct error *err)
{
	struct covering *covering = context;
	AUTO_CLOSE int rack = rack_open(&covering->workspace->all, RACK_LAYERS, err);

	if (rack < 0)
		return -1;
	FOR_EACH(mount, &covering->spec->mounts) {
		const struct way way = follow(covering->workspace, rack, mount->destination,
					      kind_of_mount_point(mount));
		int covered = way.obstacle && (covering->with_links || !S_ISLNK(way.obstacle))
				      ? cover(&way, err)
				      : 0;

		if (covered < 0)
			return fail_context(err, "make room for the mount on %s",
					    mount->destination);
		if (covered)
			log_warning(
				"the snapshot's \"%s\" is in the way of the mount on %s, and is "
				"hidden in this workspace",
				way.names.items[way.directories.count], mount->destination);
		covering->has_covered |= covered;
	}
	return 0;
}

bool covers_put(struct workspace *workspace, const struct spec *spec, bool with_links)
{
	struct covering covering = {workspace, spec, with_links};
	struct error err;

	if (with_owner_rights(&workspace->runtime.host, cover_all, &covering, sizeof(covering),
			      &err) == 0)
		return covering.has_covered;
	log_warning("%s", err.text);
	return false;
}
