#include "layer/engine.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "copy/copy.h"

static void find_layer(struct arena *arena, const char *rootfs, struct engine_layer *layer)
{
	struct overlay_parts *parts = arena_new(arena, struct overlay_parts);
	struct error hidden;

	if (is_whole_overlay(layer->mount, rootfs) &&
	    overlay_parts_find(arena, layer->mount, parts, &hidden) == 0)
		layer->overlay = parts;
	layer->path = layer->overlay ? parts->upper : rootfs;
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
	const struct mount_entry *top;

	if (!table)
		return -1;
	top = mount_table_find(table, mount_id);
	found.mount = mount_beneath_views(table, top, rootfs);
	found.has_view = found.mount != top;
	if (is_engine_layer(arena, found.mount, bundle, rootfs)) {
		find_layer(arena, rootfs, &found);
		name_engine(spec, bundle, &found);
	}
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
	if (to < 0 ||
	    copy_contents(&(struct copy){COPY_LAYER, .shares_files = true}, from, to, err) < 0)
		return fail_context(err, "take a snapshot of the engine's layer");
	return 0;
}
