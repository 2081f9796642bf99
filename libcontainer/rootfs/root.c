/* The root mount: the rootfs itself, or an overlay of ours on it or on its layers. */
#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/fd.h"
#include "base/path.h"
#include "rootfs/job_layers.h"
#include "rootfs/job_root.h"
#include "rootfs/overlay.h"
#include "rootfs/parts.h"

static int root_namespace(const struct rootfs *rootfs)
{
	if (!rootfs->remap)
		return -1;
	return rootfs->plan->adopting_namespace >= 0 && !rootfs->plan->overlaid
		       ? rootfs->plan->adopting_namespace
		       : rootfs->remap_namespace;
}

static void note_unshifted(const struct rootfs *rootfs)
{
	rootfs->helper.note(rootfs->helper.context,
			    "the rootfs cannot be idmapped, so its files belong to nobody");
}

static int gather_layers(struct rootfs *rootfs, const struct overlay_parts *parts,
			 enum overlay_use use, struct error *err)
{
	int gathered =
		overlay_gather(rootfs, parts, use, root_namespace(rootfs), &rootfs->base, err);

	if (gathered)
		return gathered < 0 ? -1 : 0;
	note_unshifted(rootfs);
	return overlay_gather(rootfs, parts, use, -1, &rootfs->base, err) < 0 ? -1 : 0;
}

static int fail_in_use(const struct rootfs *rootfs, struct error *err)
{
	return fail_code(err, EBUSY,
			 "root.path: another container is using %s, which on this kernel the "
			 "policy's \"remap\" cannot share; give each a root of its own",
			 rootfs->plan->path);
}

/* Before Linux could idmap an overlay, it could idmap the layers. */
static int remap_through_layers(struct rootfs *rootfs, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	const struct mount_entry *mount = plan->layer.mount;
	const char *inner = mount ? path_below(plan->path, mount->point) : NULL;
	struct overlay_parts parts;

	if (!inner || !text_equal(mount->type, "overlay"))
		return 0;
	if (overlay_parts_find(rootfs->arena, mount, &parts, err) < 0)
		return fail_context(err, "remap the rootfs");
	rootfs->base_path = path_absolute(rootfs->arena, mount->root, inner);
	return overlay_gather(rootfs, &parts, OVERLAY_READ, root_namespace(rootfs), &rootfs->base,
			      err);
}

/* The engine's overlay is left alone from now on, beneath its view of ours. */
static int write_through_layers(struct rootfs *rootfs, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	struct statvfs status;
	int gathered = 0;

	if (plan->layer.overlay && !plan->holds_layer)
		return fail_in_use(rootfs, err);
	if (plan->layer.overlay && !plan->has_submounts)
		gathered = overlay_gather(rootfs, plan->layer.overlay, OVERLAY_WRITE,
					  root_namespace(rootfs), &rootfs->base, err);
	else if (plan->spec->root.readonly && !plan->has_submounts)
		gathered = remap_through_layers(rootfs, err);
	if (gathered == 0)
		return fail(err,
			    "the policy wants lasting writes (\"rootfs\") with root remapped "
			    "(\"remap\"), but this kernel can idmap neither the rootfs nor its "
			    "layers; change one of them, or use the policy ephemeral");
	if (gathered > 0 && fstatvfs(rootfs->location, &status) < 0)
		return fail_errno(err, "stat the rootfs");
	rootfs->base.flags = gathered < 0 ? 0 : status.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
	return gathered;
}

/* 1 when the layers of the engine's overlay take the place of `tree`. */
static int remap_root(struct rootfs *rootfs, int tree, struct error *err)
{
	int replaced;

	if (mountfd_idmap(tree, REACH_ALL, root_namespace(rootfs)) == 0)
		return 0;
	if (!mountfd_cannot_idmap())
		return fail_errno(err, "idmap the rootfs %s", rootfs->plan->path);
	replaced =
		(rootfs->plan->overlaid ? remap_through_layers : write_through_layers)(rootfs, err);
	if (replaced > 0)
		rootfs->helper.note(rootfs->helper.context,
				    "this kernel cannot idmap the engine's overlay, so its layers "
				    "are idmapped and mounted anew");
	if (replaced == 0) {
		rootfs->base_path = "/";
		note_unshifted(rootfs);
	}
	return replaced;
}

int root_gather(struct rootfs *rootfs, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	bool isolated = plan->spec->platform.rootfs_propagation & (MS_SHARED | MS_PRIVATE);
	AUTO_CLOSE int tree = -1;
	int replaced = 0;

	rootfs->base_path = "/";
	if (plan->spec->root.layers)
		return job_layers_gather(rootfs, err);
	if (plan->uses_snapshot)
		return gather_layers(rootfs, plan->layer.overlay, OVERLAY_SNAPSHOT, err);
	if (plan->layer.has_view && plan->overlaid && plan->layer.overlay)
		return gather_layers(rootfs, plan->layer.overlay, OVERLAY_READ, err);
	tree = mountfd_clone(rootfs->location, plan->overlaid ? REACH_TOP : REACH_ALL);
	if (tree < 0 ||
	    mountfd_set_propagation(tree, (isolated ? MS_PRIVATE : MS_SLAVE) | MS_REC) < 0)
		return fail_errno(err, "clone the rootfs %s", plan->path);
	if (rootfs->remap && (replaced = remap_root(rootfs, tree, err)) < 0)
		return -1;
	rootfs->is_remade = replaced;
	if (!replaced)
		*list_add(rootfs->arena, &rootfs->base.lower) = fd_take(&tree);
	return 0;
}

static int make_root(struct rootfs *rootfs, struct error *err)
{
	bool needs_stage = rootfs->is_remade;

	if (rootfs->plan->overlaid)
		return scratch_make(rootfs, err);
	FOR_EACH(step, &rootfs->plan->steps)
		needs_stage |= step->overlay != NULL;
	if (needs_stage && overlay_make_stage(rootfs, "size=1m", err) < 0)
		return -1;
	if (!rootfs->is_remade)
		return fd_take(rootfs->base.lower.items);

	/* A root that is to be read-only needs an upper layer only for its mount points. */
	rootfs->base.writes_stage = !rootfs->base.engine_upper;
	return overlay_mount(rootfs, &rootfs->base, rootfs->base_path, err);
}

static int hand_over(struct rootfs *rootfs, enum hold_mount which, int directory,
		     enum mount_reach reach, struct error *err)
{
	AUTO_CLOSE int tree = mountfd_clone(directory, reach);

	if (tree < 0)
		return fail_errno(err, "clone the container's files");
	return rootfs->helper.hand_over(rootfs->helper.context, which, tree, err);
}

static int finish_overlaid(struct rootfs *rootfs, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	bool is_workspaces = root_is_workspaces(&plan->spec->root);
	struct strings in_overlay = {0};

	if (plan->spec->root.is_jobs && !is_workspaces)
		return job_root_mount(rootfs, err);
	if (scratch_lay_out(rootfs, &in_overlay, err) < 0)
		return -1;
	if ((plan->holds_layer || is_workspaces) &&
	    hand_over(rootfs, HOLD_UPPER, rootfs->base.upper, REACH_TOP, err) < 0)
		return -1;
	if (plan->holds_layer && hand_over(rootfs, HOLD_FILES, rootfs->root, REACH_ALL, err) < 0)
		return -1;
	return scratch_bind(rootfs, &in_overlay, err);
}

int root_mount(struct rootfs *rootfs, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	AUTO_CLOSE int root = make_root(rootfs, err);

	if (root < 0)
		return fail_context(err, "the rootfs %s", plan->path);

	/* Hooks look for the container's mounts at the rootfs's own path. */
	if (mountfd_attach(root, rootfs->location) < 0)
		return fail_errno(err, "mount the rootfs %s", plan->path);
	rootfs->root = fd_take(&root);
	if (plan->overlaid && finish_overlaid(rootfs, err) < 0)
		return -1;
	if (!plan->overlaid && plan->holds_layer && !plan->layer.is_in_pod &&
	    (rootfs->is_remade || plan->adopting_namespace >= 0) &&
	    hand_over(rootfs, HOLD_FILES, rootfs->root, REACH_TOP, err) < 0)
		return -1;

	/* A recursive bind of the bundle must not bring a writable view of all this along. */
	if (rootfs->stage >= 0 && mountfd_set_propagation(rootfs->stage, MS_UNBINDABLE) < 0)
		return fail_errno(err, "make scratch space unbindable");
	return 0;
}
