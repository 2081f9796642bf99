#include "policy/exposure.h"

#include <sys/xattr.h>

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

static bool is_open_path(struct exposure *exposure, const char *path)
{
	struct arena *arena = exposure->locator->arena;

	FOR_EACH(closed, &exposure->closed)
		if (path_below(path, *closed) && !text_equal(path, *closed))
			return false;
	for (const char *end = path; *end == '/' && *(end = strchrnul(end + 1, '/'));) {
		const char *above = arena_copy(arena, path, (size_t)(end - path));

		if (is_closed(exposure, above)) {
			strings_add(arena, &exposure->closed, above);
			return false;
		}
	}
	return true;
}

static bool has_open_path(struct exposure *exposure, const struct place *place)
{
	if (!place->mount || is_open_path(exposure, place->path) ||
	    (matches_any(served_types, place->mount->type) &&
	     !text_equal(place->mount->type, "fuse.fuse-overlayfs")))
		return true;
	FOR_EACH(other, exposure->locator->mounts) {
		const char *rest;

		if (other->device != place->mount->device || other == place->mount)
			continue;
		rest = path_below(other->root, place->inner_path)
			       ? ""
			       : path_below(place->inner_path, other->root);
		if (rest && is_open_path(exposure, path_absolute(exposure->locator->arena,
								 other->point, rest)))
			return true;
	}
	return false;
}

/* What is written to an overlay also shows in its upper layer. */
static bool has_open_upper_layer(struct exposure *exposure, const struct place *place)
{
	const char *upper = mount_upper_layer(exposure->locator->arena, place->mount);
	struct place layer;
	struct error unknown;
	int found;

	if (!upper)
		return false;
	upper = path_absolute(exposure->locator->arena, upper, place->inner_path + 1);
	found = place_foresee(exposure->locator, upper, &layer, &unknown);
	return found < 0 || has_open_path(exposure, &layer);
}

bool is_exposed(struct exposure *exposure, const struct place *place)
{
	if (has_open_path(exposure, place) || has_open_upper_layer(exposure, place))
		return true;
	FOR_EACH(mount, exposure->locator->mounts) {
		const struct place below = place_of_mount(mount);

		if (mount != place->mount && path_below(mount->point, place->path) &&
		    has_open_path(exposure, &below))
			return true;
	}
	return false;
}
