#include "rootfs/capped.h"

#include <sys/stat.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "rootfs/mountfd.h"
#include "rootfs/overlay.h"

/* An engine keeps a container's files in one directory, so they share an overlay. */
struct capped_layer {
	const char *directory;
	int lower;  /* a clone of that, until the overlay uses it up; -1 if there can be none */
	int merged; /* the overlay, once it is mounted; else -1 */
};

struct capped_bind {
	const struct mount_step *step;
	struct capped_layer *layer;
	const char *name; /* in the layer */
	struct capped_bind *next;
};

/* In a user namespace, a directory may be closed to us, or have mounts below it that are locked. */
static int clone_layer(const struct rootfs *rootfs, struct capped_layer *layer, struct error *err)
{
	AUTO_CLOSE int tree =
		open_tree(AT_FDCWD, layer->directory, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	if (tree < 0 && (errno == EINVAL || errno == EACCES))
		return 0;
	if (tree < 0 || mountfd_set_propagation(tree, MS_PRIVATE) < 0)
		return fail_errno(err, "clone %s", layer->directory);
	if (rootfs->remap && mountfd_idmap(tree, REACH_TOP, rootfs->remap_namespace) < 0)
		return mountfd_cannot_idmap() ? 0 : fail_errno(err, "idmap %s", layer->directory);
	layer->lower = fd_take(&tree);
	return 0;
}

static struct capped_layer *find_layer(struct rootfs *rootfs, const char *directory,
				       struct error *err)
{
	struct capped_layer *layer;

	for (const struct capped_bind *bind = rootfs->capped; bind; bind = bind->next)
		if (text_equal(bind->layer->directory, directory))
			return bind->layer;
	layer = arena_new(rootfs->arena, struct capped_layer);
	*layer = (struct capped_layer){directory, -1, -1};
	return clone_layer(rootfs, layer, err) < 0 ? NULL : layer;
}

int capped_gather(struct rootfs *rootfs, const struct mount_step *step, int source,
		  struct error *err)
{
	struct capped_bind *bind = arena_new(rootfs->arena, struct capped_bind);
	const char *path = step->mount.source;
	struct stat judged;
	struct stat found;

	if (fstat(source, &judged) < 0)
		return fail_errno(err, "stat");
	*bind = (struct capped_bind){step, .name = ".", .next = rootfs->capped};
	if (!S_ISDIR(judged.st_mode)) {
		bind->name = path_name(path);
		path = path_parent(rootfs->arena, path);
	}
	bind->layer = find_layer(rootfs, path, err);
	if (!bind->layer)
		return -1;

	/* The layer shows another file where the source is a link or a mount, or was swapped. */
	if (bind->layer->lower >= 0 &&
	    fstatat(bind->layer->lower, bind->name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
	    found.st_dev == judged.st_dev && found.st_ino == judged.st_ino)
		rootfs->capped = bind;
	return 0;
}

/* Only an attached mount can be cloned, so the overlay waits in the stage. */
static int mount_layer(struct rootfs *rootfs, struct capped_layer *layer, struct error *err)
{
	const char *name = arena_printf(rootfs->arena, "capped-%u", rootfs->overlays);
	struct overlay_order order = {
		.options = rootfs->in_user_namespace ? ",xino=on,userxattr" : ",xino=on",
		.flags = MS_NOSUID | MS_NODEV,
		.writes_stage = true,
		.upper = -1,
	};
	AUTO_CLOSE int point = overlay_make_like(rootfs, name, layer->lower);

	if (point < 0)
		return fail_errno(err, "make room in scratch space");
	*list_add(rootfs->arena, &order.lower) = fd_take(&layer->lower);
	layer->merged = overlay_mount(rootfs, &order, "/", err);
	fd_close(&order.upper);
	if (layer->merged < 0)
		return -1;
	return mountfd_attach(layer->merged, point) < 0 ? fail_errno(err, "attach an overlay") : 0;
}

int capped_make(struct rootfs *rootfs, const struct mount_step *step, int *tree, struct error *err)
{
	const struct capped_bind *bind = rootfs->capped;
	AUTO_CLOSE int piece = -1;

	while (bind && bind->step != step)
		bind = bind->next;
	if (!bind)
		return 0;
	if (bind->layer->merged < 0 && mount_layer(rootfs, bind->layer, err) < 0)
		return -1;
	piece = inroot_open(bind->layer->merged, bind->name, O_PATH | O_NOFOLLOW);

	/* The directory was open to the host's root, which we no longer are. */
	if (piece < 0 && errno == EACCES && rootfs->in_user_namespace)
		return 0;
	*tree = piece < 0 ? -1 : mountfd_clone(piece, REACH_TOP);
	return *tree < 0 ? fail_errno(err, "clone it from its overlay") : 1;
}
