#include "layer/image_mount.h"

#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/path.h"

static const struct mount_entry *find_overlay(const struct mount_table *table, const char *path)
{
	struct statfs filesystem;
	struct statx status;

	if (statfs(path, &filesystem) < 0 || filesystem.f_type != OVERLAYFS_SUPER_MAGIC ||
	    statx(AT_FDCWD, path, 0, STATX_MNT_ID, &status) < 0)
		return NULL;
	return mount_table_find(table, status.stx_mnt_id);
}

/* Podman lays an overlay for each container on the image's own. */
static void flatten(struct arena *arena, const struct mount_table *table,
		    struct overlay_parts *parts)
{
	struct strings lower = {0};

	FOR_EACH(layer, &parts->lower) {
		const struct mount_entry *mount = find_overlay(table, *layer);
		struct overlay_parts inner = {.upper = *layer};
		struct error hidden;

		if (mount && text_equal(mount->point, *layer) && text_equal(mount->root, "/"))
			overlay_parts_find(arena, mount, &inner, &hidden);
		if (inner.upper)
			strings_add(arena, &lower, inner.upper);
		FOR_EACH(deeper, &inner.lower)
			strings_add(arena, &lower, *deeper);
	}
	parts->lower = lower;
}

/* Podman removes this one, with our annex, when the container stops. */
static bool is_one_containers(const struct overlay_parts *parts)
{
	return parts->upper && strstr(parts->upper, "/userdata/overlay/");
}

static bool has_no_other_writer(struct arena *arena, const struct mount_entry *mount,
				const struct overlay_parts *parts, bool writable)
{
	struct strings written;
	struct error unlisted;

	if (is_one_containers(parts))
		return true;
	if (writable)
		return false;
	return !parts->upper || text_after(mount->super_options, "ro") ||
	       (directory_list(arena, AT_FDCWD, parts->upper, &written, &unlisted) == 0 &&
		!written.count &&
		(text_ends_with(mount->point, "/merged") || strstr(mount->point, "/rootfs/") ||
		 strstr(mount->point, "/image-volumes/")));
}

const struct overlay_parts *image_mount_find(struct arena *arena, const struct mount_table *table,
					     const char *source, bool writable, const char **path)
{
	const struct mount_entry *mount = find_overlay(table, source);
	struct overlay_parts *parts = arena_new(arena, struct overlay_parts);
	char real[PATH_MAX];
	struct error hidden;
	const char *inner = mount && realpath(source, real) ? path_below(real, mount->point) : NULL;

	if (!inner || overlay_parts_find(arena, mount, parts, &hidden) < 0 ||
	    !has_no_other_writer(arena, mount, parts, writable))
		return NULL;
	flatten(arena, table, parts);
	*path = path_absolute(arena, mount->root, inner);
	return parts;
}

const struct overlay_parts *image_mount_parse(struct arena *arena, const struct mount_table *table,
					      const struct strings *options)
{
	struct overlay_parts *parts = arena_new(arena, struct overlay_parts);
	struct error unusual;

	if (overlay_parts_parse(arena, text_join(arena, options, ","), parts, &unusual) < 0 ||
	    (parts->upper && !is_one_containers(parts)))
		return NULL;
	flatten(arena, table, parts);
	return parts;
}
