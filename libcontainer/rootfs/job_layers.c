#include "rootfs/job_layers.h"

#include <fcntl.h>

#include "base/fd.h"
#include "rootfs/mountfd.h"
#include "rootfs/overlay.h"

struct passage {
	const struct id_maps *maps;
	uint64_t entries;
};

static struct owner map_owner(void *context, struct owner source)
{
	return id_maps_apply(((struct passage *)context)->maps, source);
}

/* A file's origin names an inode of a lower layer. An empty one says that it is not known. */
static size_t map_attribute(void *context, const char *name, void *value, size_t size)
{
	if (text_ends_with(name, ".overlay.origin"))
		return 0;
	return id_maps_apply_to_attribute(((struct passage *)context)->maps, name, value, size);
}

static bool count_entry(void *context, const char *path)
{
	(void)path;
	((struct passage *)context)->entries++;
	return false;
}

int job_layer_copy(int from, int to, const struct id_maps *maps, uint64_t byte_limit,
		   uint64_t *bytes, struct error *err)
{
	struct passage passage = {maps};
	struct copy copy = {.style = COPY_LAYER,
			    .byte_limit = byte_limit,
			    .skip = count_entry,
			    .map_owner = map_owner,
			    .map_attribute = map_attribute,
			    .context = &passage};

	if (copy_contents(&copy, from, to, err) < 0)
		return -1;
	*bytes = copy.bytes + passage.entries * SCRATCH_BYTES_PER_INODE;
	return byte_limit && *bytes > byte_limit ? fail_code(err, EFBIG, "too many files") : 0;
}

static int load(const struct rootfs *rootfs, const char *path, int to, struct error *err)
{
	AUTO_CLOSE int from = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (from < 0)
		return fail_errno(err, "open %s", path);
	if (job_layer_copy(from, to, rootfs->remap ?: &NO_ID_MAPS, 0, &(uint64_t){0}, err) < 0)
		return fail_context(err, "load %s", path);
	return 0;
}

static int load_saved(struct rootfs *rootfs, int upper, struct error *err)
{
	return load(rootfs, rootfs->plan->spec->root.layers->saved, upper, err);
}

static int take_layer(struct rootfs *rootfs, const struct job_layer *layer, int *tree,
		      struct error *err)
{
	const struct filesystem tmpfs = {
		.type = "tmpfs", .source = "layer", .label = rootfs->plan->label};
	int cloned = layer->is_small && rootfs->remap && host_pretends_to_lack("tmpfs-idmap")
			     ? 0
			     : overlay_clone_layer(layer->path,
						   rootfs->remap ? rootfs->remap_namespace : -1,
						   tree, err);

	if (cloned)
		return cloned;
	if (!layer->is_small)
		return fail_code(
			err, EOPNOTSUPP,
			"%s lies on a file system that this kernel cannot idmap; ext4, XFS "
			"and Btrfs will do",
			layer->path);
	*tree = mountfd_make(&tmpfs, err);
	return *tree < 0 ? -1 : load(rootfs, layer->path, *tree, err);
}

int job_layers_gather(struct rootfs *rootfs, struct error *err)
{
	const struct job_layers *layers = rootfs->plan->spec->root.layers;

	FOR_EACH(layer, layers) {
		int *tree = list_add(rootfs->arena, &rootfs->base.lower);

		*tree = -1;
		if (take_layer(rootfs, layer, tree, err) < 0)
			return -1;
	}
	if (layers->saved)
		rootfs->base.fill_upper = load_saved;
	return 0;
}
