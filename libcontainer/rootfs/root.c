/* The root mount: the rootfs itself, or the layers that our overlay is made from. */
#include <fcntl.h>

#include "base/fd.h"
#include "base/path.h"
#include "rootfs/job_root.h"
#include "rootfs/layers.h"
#include "rootfs/parts.h"

static int clone_layer(struct rootfs *rootfs, int directory, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	bool isolated = plan->spec->platform.rootfs_propagation & (MS_SHARED | MS_PRIVATE);
	AUTO_CLOSE int tree = tree_clone(directory, plan->overlaid ? REACH_TOP : REACH_ALL);

	if (tree < 0 || tree_set_propagation(tree, (isolated ? MS_PRIVATE : MS_SLAVE) | MS_REC) < 0)
		return fail_errno(err, "clone the rootfs %s", plan->path);
	return fd_take(&tree);
}

/*
 * Before Linux could idmap an overlay, it could idmap the layers. The engine's upper one becomes
 * our topmost lower one, so that nothing writes to it through two overlays.
 */
static int gather_engine_layers(struct rootfs *rootfs, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	const struct mount_entry *overlay = plan->engine_overlay;
	const char *inner = path_below(plan->path, overlay->point);
	struct strings paths;

	if (!inner || layers_find(rootfs->arena, overlay, &paths, err) < 0)
		return inner ? -1 : fail(err, "the rootfs has moved");
	FOR_EACH(path, &paths) {
		AUTO_CLOSE int directory = open(*path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		AUTO_CLOSE int tree = -1;

		if (directory < 0)
			return fail_errno(err, "open the layer %s", *path);
		tree = clone_layer(rootfs, directory, err);
		if (tree < 0)
			return -1;
		if (tree_idmap(tree, REACH_TOP, rootfs->remap_namespace) < 0)
			return tree_cannot_idmap() ? fail_code(err, EOPNOTSUPP, "no idmap")
						   : fail_errno(err, "idmap the layer %s", *path);
		*list_add(rootfs->arena, &rootfs->layers) = fd_take(&tree);
	}
	rootfs->layer_path = path_absolute(rootfs->arena, overlay->root, inner);
	rootfs->helper.note(
		rootfs->helper.context,
		"this kernel cannot idmap the engine's overlay, so its layers are idmapped "
		"and mounted anew; files copied in while it runs may not show");
	return 0;
}

/* 1 when the engine's layers take the place of `tree`. */
static int remap_root(struct rootfs *rootfs, int tree, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;

	if (tree_idmap(tree, REACH_ALL, rootfs->remap_namespace) == 0)
		return 0;
	if (!tree_cannot_idmap())
		return fail_errno(err, "idmap the rootfs %s", plan->path);
	if (!plan->overlaid)
		return fail(err, "the policy wants lasting writes (\"rootfs\") with root remapped "
				 "(\"remap\"), but this kernel cannot idmap the rootfs; change one "
				 "of them, or use the policy ephemeral");
	if (plan->engine_overlay) {
		if (gather_engine_layers(rootfs, err) == 0)
			return 1;
		if (err->code != EOPNOTSUPP)
			return fail_context(err, "remap the rootfs");
		FOR_EACH(layer, &rootfs->layers)
			fd_close(layer);
		rootfs->layers.count = 0;
	}
	rootfs->helper.note(rootfs->helper.context,
			    "the rootfs cannot be idmapped, so its files belong to nobody");
	return 0;
}

int root_gather(struct rootfs *rootfs, struct error *err)
{
	AUTO_CLOSE int tree = clone_layer(rootfs, rootfs->location, err);
	int replaced = 0;

	rootfs->layer_path = "/";
	if (tree < 0 || (rootfs->remap && (replaced = remap_root(rootfs, tree, err)) < 0))
		return -1;
	if (!replaced)
		*list_add(rootfs->arena, &rootfs->layers) = fd_take(&tree);
	return 0;
}

int root_mount(struct rootfs *rootfs, struct error *err)
{
	bool overlaid = rootfs->plan->overlaid;
	AUTO_CLOSE int root = overlaid ? overlay_mount(rootfs, err) : fd_take(rootfs->layers.items);

	if (root < 0)
		return -1;

	/* Hooks look for the container's mounts at the rootfs's own path. */
	if (tree_attach(root, rootfs->location) < 0)
		return fail_errno(err, "mount the rootfs %s", rootfs->plan->path);
	rootfs->root = fd_take(&root);
	if (overlaid && rootfs->plan->spec->root.is_jobs)
		return job_root_mount(rootfs, err);
	return overlaid ? overlay_bind_scratch(rootfs, err) : 0;
}
