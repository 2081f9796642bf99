#include "layer/engine.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "copy/copy.h"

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

static void find_layer(struct arena *arena, const char *bundle, const char *rootfs,
		       struct engine_layer *layer)
{
	const struct mount_entry *mount = layer->mount;
	struct overlay_parts *parts = arena_new(arena, struct overlay_parts);
	bool is_mount = text_equal(mount->point, rootfs);
	struct error hidden;

	if (text_equal(rootfs, "/") || !text_after(mount->options, "rw"))
		return;
	if (is_mount && text_equal(mount->type, "overlay") && text_equal(mount->root, "/")) {
		if (!strstr(mount->super_options, ",upperdir="))
			return;
		if (overlay_parts_find(arena, mount, parts, &hidden) == 0)
			layer->overlay = parts;
		layer->path = layer->overlay ? parts->upper : rootfs;
	} else if (is_in_engine_store(arena, rootfs) ||
		   (is_mount && (text_equal(mount->type, "fuse.fuse-overlayfs") ||
				 is_snapshot(arena, bundle, rootfs)))) {
		layer->path = rootfs;
	}
}

/* An annotation that lies costs only the container that has it. */
static void name_engine(const struct spec *spec, const char *bundle, struct engine_layer *layer)
{
	const char *manager = pairs_get(&spec->annotations, "io.container.manager");

	layer->is_podmans = text_equal(manager, "libpod");
	layer->is_in_pod = text_equal(manager, "cri-o") ||
			   (!manager && strstr(bundle, "/k8s.io/") &&
			    pairs_get(&spec->annotations, "io.kubernetes.cri.container-type"));
	layer->is_build_step = text_after(path_name(bundle), "buildah") ||
			       (strstr(bundle, "buildkit") && strstr(bundle, "/executor/"));
}

int engine_layer_find(struct arena *arena, struct host *host, const struct spec *spec,
		      const char *bundle, const char *rootfs, uint64_t mount_id,
		      struct engine_layer *layer, struct error *err)
{
	const struct mount_table *table = host_mounts(host, err);
	struct engine_layer found = {0};

	if (!table)
		return -1;
	found.mount = mount_table_find(table, mount_id);
	while (found.mount && text_equal(found.mount->source, VIEW_SOURCE) &&
	       text_equal(found.mount->point, rootfs) && !text_equal(rootfs, "/")) {
		found.has_view = true;
		found.mount = mount_table_find(table, found.mount->parent_id);
	}
	if (found.mount)
		find_layer(arena, bundle, rootfs, &found);
	if (found.path)
		name_engine(spec, bundle, &found);
	*layer = found;
	return 0;
}

const char *engine_layer_annex(struct arena *arena, const char *upper)
{
	return arena_printf(arena, "%s.redoubt", upper);
}

bool engine_layer_has_annex(const char *upper)
{
	AUTO_FREE struct arena arena = {0};

	return access(engine_layer_annex(&arena, upper), F_OK) == 0 || errno != ENOENT;
}

int engine_layer_clear_annex(const char *upper, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *annex = engine_layer_annex(&arena, upper);
	AUTO_CLOSE int parent = open(path_parent(&arena, annex), O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (parent < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "open the directory of %s", annex);
	return copy_remove(parent, path_name(annex), err) < 0
		       ? fail_context(err, "remove %s", annex)
		       : 0;
}

int engine_layer_snapshot(const char *upper, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *annex = engine_layer_annex(&arena, upper);
	AUTO_CLOSE int from = open(upper, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int to = -1;

	if (from < 0)
		return fail_errno(err, "open %s", upper);
	to = directory_open_or_make(annex, 0700, err);
	if (to < 0 || copy_contents(&(struct copy){COPY_LAYER}, from, to, err) < 0)
		return fail_context(err, "take a snapshot of the engine's layer");
	return 0;
}
