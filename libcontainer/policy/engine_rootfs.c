#include "policy/engine_rootfs.h"

#include "base/path.h"
#include "base/text.h"

const struct mount_entry *mount_beneath_views(const struct mount_table *table,
					      const struct mount_entry *top, const char *rootfs)
{
	while (top && text_equal(top->source, VIEW_SOURCE) && text_equal(top->point, rootfs) &&
	       !text_equal(rootfs, "/"))
		top = mount_table_find(table, top->parent_id);
	return top;
}

const struct mount_entry *mount_behind_stand_in(const struct mount_table *table,
						const struct mount_entry *top, const char *rootfs)
{
	if (!top || !text_equal(top->point, rootfs) ||
	    !text_after(path_name(rootfs), "intermediate-mountpoint-"))
		return NULL;
	FOR_EACH(entry, table)
		if (entry->device == top->device && text_equal(entry->root, top->root) &&
		    !text_after(path_name(entry->point), "intermediate-mountpoint-"))
			return entry;
	return NULL;
}

bool is_whole_overlay(const struct mount_entry *mount, const char *rootfs)
{
	return text_equal(mount->point, rootfs) && text_equal(mount->type, "overlay") &&
	       text_equal(mount->root, "/");
}

/* Where Docker and Podman keep containers' roots when they use no overlay. */
static bool is_in_engine_store(struct arena *arena, const char *rootfs)
{
	static const char *const stores[] = {"/btrfs/subvolumes", "/zfs/graph", "/vfs/dir"};
	const char *parent = path_parent(arena, rootfs);

	for (size_t i = 0; i < ARRAY_SIZE(stores); i++)
		if (text_ends_with(parent, stores[i]))
			return true;
	return false;
}

/* containerd mounts a snapshot of any kind: in the bundle, or for Docker in rootfs/KIND/ID. */
static bool is_snapshot(struct arena *arena, const char *bundle, const char *rootfs)
{
	const char *grandparent = path_parent(arena, path_parent(arena, rootfs));

	return strstr(bundle, "/io.containerd.runtime.") &&
	       (path_below(rootfs, bundle) || text_ends_with(grandparent, "/rootfs"));
}

bool is_engine_layer(struct arena *arena, const struct mount_entry *mount, const char *bundle,
		     const char *rootfs)
{
	if (!mount || text_equal(rootfs, "/") || !text_after(mount->options, "rw"))
		return false;
	if (is_whole_overlay(mount, rootfs))
		return strstr(mount->super_options, ",upperdir=");
	return is_in_engine_store(arena, rootfs) ||
	       (text_equal(mount->point, rootfs) &&
		(text_equal(mount->type, "fuse.fuse-overlayfs") ||
		 (bundle && is_snapshot(arena, bundle, rootfs))));
}
