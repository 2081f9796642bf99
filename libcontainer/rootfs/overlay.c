/*
 * One overlay gives a policy its scratch space. Its upper layer is a tmpfs with the cap, so
 * scratch directories start with the image's files, and the image itself is never written, not
 * even for mount points. The root is a read-only mount of it, and scratch paths are writable ones.
 */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/number.h"
#include "rootfs/parts.h"

#define BYTES_PER_INODE (4 * KIB)
#define SPARE_INODES 64 /* for the overlay's own directories */

/* A tmpfs over the rootfs's directory. No other process sees it, so paths in it are safe. */
static int mount_stage(struct rootfs *rootfs, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	uint64_t bytes = MAX(plan->hardening->scratch_bytes, BYTES_PER_INODE);
	uint64_t inodes =
		bytes / BYTES_PER_INODE + SPARE_INODES + rootfs->layers.count + plan->steps.count;
	struct filesystem tmpfs = {.type = "tmpfs", .source = "scratch", .label = plan->label};
	AUTO_CLOSE int stage = -1;

	strings_add(rootfs->arena, &tmpfs.data,
		    arena_printf(rootfs->arena, "mode=700,size=%" PRIu64 ",nr_inodes=%" PRIu64,
				 bytes, inodes));
	stage = tree_make(&tmpfs, err);
	if (stage < 0)
		return fail_context(err, "make scratch space");
	if (tree_attach(stage, rootfs->location) < 0 || fchdir(stage) < 0)
		return fail_errno(err, "mount scratch space");
	return 0;
}

/* The overlay's root has the upper layer's owner and mode, which must be the image's. */
static int make_upper(const struct rootfs *rootfs, struct error *err)
{
	struct stat top;

	if (fstat(rootfs->layers.items[0], &top) < 0 || mkdir("upper", 0700) < 0 ||
	    mkdir("work", 0700) < 0 || mkdir("merged", 0700) < 0)
		return fail_errno(err, "make the overlay's directories");

	/* In a user namespace the image's owner may be unmapped; its root then keeps the directory.
	 */
	if ((chown("upper", top.st_uid, top.st_gid) < 0 && errno != EINVAL) ||
	    chmod("upper", top.st_mode & 07777) < 0)
		return fail_errno(err, "give the overlay the rootfs's owner");
	return 0;
}

static const char *attach_layers(struct rootfs *rootfs, struct error *err)
{
	struct strings names = {0};

	FOR_EACH(layer, &rootfs->layers) {
		const char *name = arena_printf(rootfs->arena, "%zu", names.count);

		if (mkdir(name, 0700) < 0 ||
		    move_mount(*layer, "", AT_FDCWD, name, MOVE_MOUNT_F_EMPTY_PATH) < 0) {
			error_set_errno(err, "mount the rootfs's layer %s", name);
			return NULL;
		}
		fd_close(layer);
		strings_add(rootfs->arena, &names, name);
	}
	return text_join(rootfs->arena, &names, ":");
}

static const char *overlay_options(struct rootfs *rootfs, const char *lower)
{
	const struct rootfs_plan *plan = rootfs->plan;
	const struct mount_entry *engine = plan->engine_overlay;
	struct text options = {.arena = rootfs->arena};

	text_printf(&options, "lowerdir=%s,upperdir=upper,workdir=work,index=off", lower);
	if (rootfs->in_user_namespace)
		text_add(&options, ",userxattr");
	else if (engine && strstr(engine->super_options, ",metacopy=on"))
		text_add(&options, ",redirect_dir=on,metacopy=on");
	else
		text_add(&options, ",redirect_dir=on");
	if (plan->label)
		text_printf(&options, ",context=\"%s\"", plan->label);
	return text_string(&options);
}

int overlay_mount(struct rootfs *rootfs, struct error *err)
{
	unsigned long flags = rootfs->plan->hardening->rootfs == ROOTFS_READ_ONLY
				      ? MS_NOSUID | MS_NODEV
				      : MS_NODEV;
	AUTO_CLOSE int merged = -1;
	AUTO_CLOSE int inner = -1;
	const char *lower;
	int root;

	if (mount_stage(rootfs, err) < 0 || make_upper(rootfs, err) < 0)
		return -1;
	lower = attach_layers(rootfs, err);
	if (!lower)
		return -1;

	/* mount(2), since fsconfig() takes too short a list of layers on older kernels. */
	if (mount("overlay", "merged", "overlay", flags, overlay_options(rootfs, lower)) < 0)
		return fail_errno(err, "mount an overlay on the rootfs %s", rootfs->plan->path);
	/* A recursive bind of the bundle must not bring a writable view of all this along. */
	if (mount(NULL, ".", NULL, MS_UNBINDABLE, NULL) < 0)
		return fail_errno(err, "make scratch space unbindable");
	merged = open("merged", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (merged >= 0 && text_equal(rootfs->layer_path, "/"))
		return fd_take(&merged);
	inner = merged < 0 ? -1 : inroot_open(merged, rootfs->layer_path, O_PATH | O_DIRECTORY);
	root = inner < 0 ? -1 : tree_clone(inner, REACH_TOP);
	return root < 0 ? fail_errno(err, "open the overlay") : root;
}

static int bind_scratch(struct rootfs *rootfs, const char *path, struct error *err)
{
	mode_t mode = text_ends_with(path, "/tmp") ? 01777 : 0755;
	AUTO_CLOSE int directory = mount_point_open(rootfs, path, S_IFDIR | mode, err);
	AUTO_CLOSE int tree = -1;

	/* No space where the image has a file, a useless link, or a parent that is not its root's.
	 */
	if (directory < 0)
		return err->code == ENOTDIR || err->code == ELOOP || err->code == EACCES ||
				       err->code == EOVERFLOW
			       ? 0
			       : -1;
	tree = tree_clone(directory, REACH_TOP);
	if (tree < 0 || tree_attach(tree, directory) < 0)
		return fail_errno(err, "bind");
	return 0;
}

int overlay_bind_scratch(struct rootfs *rootfs, struct error *err)
{
	FOR_EACH(path, &rootfs->plan->hardening->scratch_paths)
		if (bind_scratch(rootfs, *path, err) < 0)
			return fail_context(err, "scratch space on \"%s\"", *path);
	return 0;
}
