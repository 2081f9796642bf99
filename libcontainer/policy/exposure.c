#include "policy/exposure.h"

#include <sys/xattr.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/wildcards.h"

/* Other machines, or the server's own users, reach their files. */
static const char *const served_types[] = {
	"nfs*",	 "cifs",   "smb*", "ceph", "9p",    "virtiofs",
	"fuse*", "lustre", "afs",  "gfs2", "ocfs2", NULL,
};

static bool is_closed(const struct exposure *exposure, const char *directory)
{
	struct stat status;

	if (lstat(directory, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_mode & S_IXOTH ||
	    (status.st_uid != 0 && status.st_uid != exposure->caller))
		return false;
	if (!(status.st_mode & S_IXGRP))
		return true;
	/* With an ACL, the group's bits are the mask for any user that it names. */
	return (status.st_gid == 0 || status.st_gid == exposure->container_root_group) &&
	       lgetxattr(directory, "system.posix_acl_access", NULL, 0) < 0 &&
	       (errno == ENODATA || errno == EOPNOTSUPP);
}

/* Whether no directory from `top` down to the path's parent is closed. */
static bool is_open_path(struct exposure *exposure, const char *top, const char *path)
{
	struct arena *arena = exposure->locator->arena;

	FOR_EACH(closed, &exposure->closed)
		if (path_below(*closed, top) && path_below(path, *closed) &&
		    !text_equal(path, *closed))
			return false;
	for (const char *end = path; *end == '/' && *(end = strchrnul(end + 1, '/'));) {
		const char *above = arena_copy(arena, path, (size_t)(end - path));

		if (path_below(above, top) && is_closed(exposure, above)) {
			strings_add(arena, &exposure->closed, above);
			return false;
		}
	}
	return true;
}

/*
 * `other` is a second mount of the place's file system. The directories that both show are judged
 * by the place's own path too, since the other one may be covered, or closed to a rootless caller.
 */
static bool is_open_through(struct exposure *exposure, const struct place *place,
			    const struct mount_entry *other)
{
	struct arena *arena = exposure->locator->arena;
	const char *shared = path_below(other->root, place->mount->root) ?: "";
	const char *rest = path_below(other->root, place->inner_path)
				   ? ""
				   : path_below(place->inner_path, other->root);

	if (!rest || !is_open_path(exposure, "/", path_absolute(arena, other->point, rest)))
		return false;
	return strstr(other->options, "idmapped") ||
	       is_open_path(exposure, path_absolute(arena, place->mount->point, shared),
			    place->path);
}

static bool has_open_path(struct exposure *exposure, const struct place *place)
{
	if (!place->mount || is_open_path(exposure, "/", place->path) ||
	    (matches_any(served_types, place->mount->type) &&
	     !text_equal(place->mount->type, "fuse.fuse-overlayfs")))
		return true;
	FOR_EACH(other, exposure->locator->mounts)
		if (other->device == place->mount->device && other != place->mount &&
		    is_open_through(exposure, place, other))
			return true;
	return false;
}

static bool is_open_layer(struct exposure *exposure, const char *upper, const char *inner_path)
{
	const char *path = path_absolute(exposure->locator->arena, upper, inner_path + 1);
	struct place layer;
	struct error unknown;

	return place_foresee(exposure->locator, path, &layer, &unknown) < 0 ||
	       has_open_path(exposure, &layer);
}

/*
 * What is written to an overlay also shows in its upper layer. To fit many layers into one page,
 * engines name them from their storage directory, which lies somewhere above the mount point.
 */
static bool has_open_upper_layer(struct exposure *exposure, const struct place *place)
{
	struct arena *arena = exposure->locator->arena;
	const char *upper = mount_upper_layer(arena, place->mount);
	bool found = false;

	if (!upper || upper[0] == '/')
		return upper && is_open_layer(exposure, upper, place->inner_path);
	for (const char *base = place->mount->point; base[1];) {
		const char *candidate =
			path_absolute(arena, base = path_parent(arena, base), upper);

		if (access(candidate, F_OK) < 0)
			continue;
		if (is_open_layer(exposure, candidate, place->inner_path))
			return true;
		found = true;
	}
	return !found;
}

static bool shows_anywhere(struct exposure *exposure, const struct place *place)
{
	return has_open_path(exposure, place) || has_open_upper_layer(exposure, place);
}

bool is_exposed(struct exposure *exposure, const struct place *place)
{
	if (shows_anywhere(exposure, place))
		return true;
	FOR_EACH(mount, exposure->locator->mounts) {
		const struct place below = place_of_mount(mount);

		if (!text_equal(mount->point, place->path) &&
		    path_below(mount->point, place->path) && shows_anywhere(exposure, &below))
			return true;
	}
	return false;
}
