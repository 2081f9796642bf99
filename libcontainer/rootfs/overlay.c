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
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "rootfs/parts.h"

#define SPARE_INODES 64 /* for the overlay's own directories */

static unsigned long mount_flags(const struct rootfs_plan *plan)
{
	return MS_NODEV | (plan->hardening->rootfs == ROOTFS_READ_ONLY ? MS_NOSUID : 0);
}

/* A tmpfs over the rootfs's directory. No other process sees it, so paths in it are safe. */
static int mount_stage(struct rootfs *rootfs, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	uint64_t bytes = MAX(plan->hardening->scratch_bytes, SCRATCH_BYTES_PER_INODE);
	uint64_t inodes = bytes / SCRATCH_BYTES_PER_INODE + SPARE_INODES + rootfs->layers.count +
			  plan->steps.count + plan->hardening->scratch_paths.count;
	struct filesystem tmpfs = {.type = "tmpfs",
				   .source = "scratch",
				   .flags = mount_flags(plan),
				   .label = plan->label};

	strings_add(rootfs->arena, &tmpfs.data,
		    arena_printf(rootfs->arena, "mode=700,size=%" PRIu64 ",nr_inodes=%" PRIu64,
				 bytes, inodes));
	rootfs->stage = tree_make(&tmpfs, err);
	if (rootfs->stage < 0)
		return fail_context(err, "make scratch space");
	if (tree_attach(rootfs->stage, rootfs->location) < 0 || fchdir(rootfs->stage) < 0)
		return fail_errno(err, "mount scratch space");
	return 0;
}

/* A directory in the stage with the owner and mode of `model`. -1 and errno on failure. */
static int make_like(const char *name, int model)
{
	struct stat status;

	if (fstat(model, &status) < 0 || mkdir(name, 0700) < 0)
		return -1;

	/* In a user namespace the image's owner may be unmapped; its root then keeps the directory.
	 */
	if (chown(name, status.st_uid, status.st_gid) < 0 && errno != EINVAL)
		return -1;
	return chmod(name, status.st_mode & 07777);
}

/* The overlay's root has the upper layer's owner and mode, which must be the image's. */
static int make_upper(const struct rootfs *rootfs, struct error *err)
{
	if (make_like("upper", rootfs->layers.items[0]) < 0 || mkdir("work", 0700) < 0 ||
	    mkdir("merged", 0700) < 0)
		return fail_errno(err, "make the overlay's directories");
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
	if (mount("overlay", "merged", "overlay", mount_flags(rootfs->plan),
		  overlay_options(rootfs, lower)) < 0)
		return fail_errno(err, "mount an overlay on the rootfs %s", rootfs->plan->path);
	merged = open("merged", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (merged >= 0 && text_equal(rootfs->layer_path, "/"))
		return fd_take(&merged);
	inner = merged < 0 ? -1 : inroot_open(merged, rootfs->layer_path, O_PATH | O_DIRECTORY);
	root = inner < 0 ? -1 : tree_clone(inner, REACH_TOP);
	return root < 0 ? fail_errno(err, "open the overlay") : root;
}

/* One that is empty in the image needs no overlay, and without one its files are much faster. */
static int clone_scratch(struct rootfs *rootfs, int directory, size_t index)
{
	const char *name = arena_printf(rootfs->arena, "scratch-%zu", index);
	struct strings names = {0};
	struct error unlisted;
	int listed = directory_list(rootfs->arena, directory, ".", &names, &unlisted);

	if (listed < 0 && unlisted.code != EACCES)
		return -1;
	if (listed < 0 || names.count)
		return tree_clone(directory, REACH_TOP);
	if (make_like(name, directory) < 0)
		return -1;
	return open_tree(rootfs->stage, name, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}

static int bind_scratch(struct rootfs *rootfs, const char *path, size_t index, struct error *err)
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
	tree = clone_scratch(rootfs, directory, index);
	if (tree < 0 || tree_attach(tree, directory) < 0)
		return fail_errno(err, "bind");
	return 0;
}

int overlay_bind_scratch(struct rootfs *rootfs, struct error *err)
{
	const struct strings *paths = &rootfs->plan->hardening->scratch_paths;

	for (size_t i = 0; i < paths->count; i++)
		if (bind_scratch(rootfs, paths->items[i], i, err) < 0)
			return fail_context(err, "scratch space on \"%s\"", paths->items[i]);

	/* A recursive bind of the bundle must not bring a writable view of all this along. */
	if (tree_set_propagation(rootfs->stage, MS_UNBINDABLE) < 0)
		return fail_errno(err, "make scratch space unbindable");
	return 0;
}
