#include "rootfs/overlay.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "rootfs/mountfd.h"

int overlay_make_stage(struct rootfs *rootfs, const char *options, struct error *err)
{
	struct filesystem tmpfs = {
		.type = "tmpfs",
		.source = "scratch",
		.flags = rootfs_scratch_flags(rootfs->plan),
		.label = rootfs->plan->label,
	};

	strings_add(rootfs->arena, &tmpfs.data, "mode=700");
	strings_add(rootfs->arena, &tmpfs.data, options);
	rootfs->stage = mountfd_make(&tmpfs, err);
	if (rootfs->stage < 0)
		return fail_context(err, "make scratch space");
	if (mountfd_attach(rootfs->stage, rootfs->location) < 0)
		return fail_errno(err, "mount scratch space");
	return 0;
}

int overlay_make_like(const struct rootfs *rootfs, const char *name, int model)
{
	struct stat status;

	/* In a user namespace the owner may be unmapped; its root then keeps the directory. */
	if (fstat(model, &status) < 0 || mkdirat(rootfs->stage, name, 0700) < 0 ||
	    (fchownat(rootfs->stage, name, status.st_uid, status.st_gid, 0) < 0 &&
	     errno != EINVAL) ||
	    fchmodat(rootfs->stage, name, status.st_mode & 07777, 0) < 0 ||
	    utimensat(rootfs->stage, name, (struct timespec[]){status.st_atim, status.st_mtim}, 0) <
		    0)
		return -1;
	return openat(rootfs->stage, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int overlay_clone_layer(const char *path, int user_namespace, int *clone, struct error *err)
{
	AUTO_CLOSE int tree = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	if (tree < 0 || mountfd_set_propagation(tree, MS_PRIVATE) < 0)
		return fail_errno(err, "clone the layer %s", path);
	if (user_namespace >= 0 && mountfd_idmap(tree, REACH_TOP, user_namespace) < 0)
		return mountfd_cannot_idmap() ? 0 : fail_errno(err, "idmap the layer %s", path);
	*clone = fd_take(&tree);
	return 1;
}

static int gather_store(struct arena *arena, const char *upper, int user_namespace,
			struct overlay_order *order, struct error *err)
{
	const char *annex = engine_layer_annex(arena, upper);
	int cloned =
		overlay_clone_layer(path_parent(arena, upper), user_namespace, &order->store, err);

	if (cloned > 0 && mkdir(annex, 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "mkdir %s", annex);
	order->engine_upper = path_name(upper);
	return cloned;
}

int overlay_gather(struct rootfs *rootfs, const struct overlay_parts *parts, enum overlay_use use,
		   int user_namespace, struct overlay_order *order, struct error *err)
{
	struct arena *arena = rootfs->arena;
	struct overlay_order made = {.options = parts->format};
	struct strings paths = {0};
	int cloned = 1;

	if (parts->upper && use != OVERLAY_WRITE)
		strings_add(arena, &paths,
			    use == OVERLAY_SNAPSHOT ? engine_layer_annex(arena, parts->upper)
						    : parts->upper);
	FOR_EACH(path, &parts->lower)
		strings_add(arena, &paths, *path);
	for (size_t i = 0; i < paths.count && cloned > 0; i++) {
		int *layer = list_add(arena, &made.lower);

		*layer = -1;
		cloned = overlay_clone_layer(paths.items[i], user_namespace, layer, err);
	}
	if (cloned > 0 && use == OVERLAY_WRITE)
		cloned = gather_store(arena, parts->upper, user_namespace, &made, err);
	if (cloned > 0)
		*order = made;
	else
		FOR_EACH(layer, &made.lower)
			fd_close(layer);
	return cloned;
}

static int attach_part(int *tree, const char *name)
{
	if (mkdir(name, 0700) < 0 ||
	    move_mount(*tree, "", AT_FDCWD, name, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return -1;
	fd_close(tree);
	return 0;
}

/* The options must fit a page, and name no path that needs quoting: so all names are short. */
static int place_upper(struct rootfs *rootfs, const char *room, struct overlay_order *order)
{
	struct arena *arena = rootfs->arena;
	const char *upper;

	if (order->writes_stage) {
		/* The overlay's root has the upper layer's owner and mode, which must be the
		 * image's. */
		order->upper = overlay_make_like(rootfs, arena_printf(arena, "%s/upper", room),
						 order->lower.items[0]);
		return order->upper < 0 ? -1 : mkdir("work", 0700);
	}
	if (!order->engine_upper)
		return mkdir("empty", 0700);
	upper = arena_printf(arena, "store/%s", order->engine_upper);
	if (attach_part(&order->store, "store") < 0 || symlink(upper, "upper") < 0)
		return -1;
	return symlink(engine_layer_annex(arena, upper), "work");
}

/* Makes a directory for one overlay's parts, and enters it. Returns the options, or NULL. */
static const char *place_parts(struct rootfs *rootfs, struct overlay_order *order)
{
	const char *room = arena_printf(rootfs->arena, "overlay-%u", rootfs->overlays++);
	struct text options = {.arena = rootfs->arena};

	if (fchdir(rootfs->stage) < 0 || mkdir(room, 0700) < 0 || chdir(room) < 0 ||
	    mkdir("merged", 0700) < 0 || place_upper(rootfs, room, order) < 0)
		return NULL;
	for (size_t i = 0; i < order->lower.count; i++) {
		if (attach_part(&order->lower.items[i], arena_printf(rootfs->arena, "%zu", i)) < 0)
			return NULL;
		text_printf(&options, "%s%zu", i ? ":" : "lowerdir=", i);
	}

	/* Without an upper layer, the kernel wants two lower ones. */
	text_add(&options, order->writes_stage || order->engine_upper
				   ? ",upperdir=upper,workdir=work"
				   : ":empty");
	text_printf(&options, ",index=off%s", order->options);
	if (rootfs->plan->label)
		text_printf(&options, ",context=\"%s\"", rootfs->plan->label);
	return text_string(&options);
}

int overlay_mount(struct rootfs *rootfs, struct overlay_order *order, const char *path,
		  struct error *err)
{
	const char *options = place_parts(rootfs, order);
	AUTO_CLOSE int merged = -1;
	AUTO_CLOSE int inner = -1;
	int tree;

	/* The stage is unbindable, which no layer may be, so that no bind brings it along. */
	if (!options || mountfd_set_propagation(rootfs->stage, MS_PRIVATE) < 0)
		return fail_errno(err, "lay out an overlay");
	if (order->fill_upper && order->fill_upper(rootfs, order->upper, err) < 0)
		return -1;

	/* mount(2), since fsconfig() takes too short a list of layers on older kernels. */
	if (mount(order->source ? order->source : "overlay", "merged", "overlay", order->flags,
		  options) < 0)
		return fail_errno(err, "mount an overlay");
	merged = open("merged", O_PATH | O_DIRECTORY | O_CLOEXEC);
	inner = merged < 0 ? -1 : inroot_open(merged, path, O_PATH);
	tree = inner < 0 ? -1 : mountfd_clone(inner, REACH_TOP);
	if (tree < 0 ||
	    (rootfs->root >= 0 && mountfd_set_propagation(rootfs->stage, MS_UNBINDABLE) < 0))
		return fail_errno(err, "open the overlay");
	return tree;
}

int overlay_remap_image(struct rootfs *rootfs, const struct mount_step *step, int *tree,
			struct error *err)
{
	enum overlay_use use = step->overlay && step->overlay->upper && step_is_writable(step)
				       ? OVERLAY_WRITE
				       : OVERLAY_READ;
	struct overlay_order order;
	int gathered = step->overlay ? overlay_gather(rootfs, step->overlay, use,
						      rootfs->remap_namespace, &order, err)
				     : 0;

	if (gathered <= 0)
		return gathered;
	if (use == OVERLAY_READ)
		order.options = strstr(order.options, ",metacopy=on")
					? ",xino=on,metacopy=on"
					: ",xino=on,redirect_dir=follow";
	fd_replace(tree, overlay_mount(rootfs, &order, step->path_in_overlay, err));
	return *tree < 0 ? -1 : 1;
}
