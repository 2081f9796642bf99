/* Carries out the plan's steps. */
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "rootfs/job_root.h"
#include "rootfs/parts.h"

const char *const anchor_paths[ANCHORS] = {"/dev", "/proc", "/sys"};

static bool is_procfs(int fd)
{
	struct statfs status;

	return fstatfs(fd, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* Masks and read-only paths name /proc and /sys, so these must be where their names say. */
static int refuse_link(const struct rootfs *rootfs, const struct mount_step *step,
		       struct error *err)
{
	const struct mount *mount = &step->mount;
	AUTO_CLOSE int point = -1;

	if (!text_equal(mount->type, "proc") && !text_equal(mount->type, "sysfs") &&
	    !text_equal(mount->destination, "/proc") && !text_equal(mount->destination, "/sys"))
		return 0;
	point = inroot_open(rootfs->root, mount->destination, O_PATH | O_NOFOLLOW | O_DIRECTORY);
	if (point < 0 && errno == ENOTDIR)
		return fail(err,
			    "it must be mounted on ordinary directory, not on a link or a file");
	return point < 0 && errno != ENOENT ? fail_errno(err, "open the destination") : 0;
}

static int take_source(struct rootfs *rootfs, const struct mount_step *step, mode_t *mode,
		       struct error *err)
{
	int *gathered = &rootfs->sources.items[step - rootfs->plan->steps.items];
	AUTO_CLOSE int tree = bind_make(rootfs, step, gathered, err);
	struct stat status;

	if (tree < 0)
		return -1;
	if (fstat(tree, &status) < 0)
		return fail_errno(err, "stat the source");
	if (text_equal(step->mount.destination, "/proc") && !is_procfs(tree))
		return fail(err, "it cannot be mounted because it is not of type proc");
	if (!S_ISDIR(status.st_mode))
		*mode = S_IFREG | 0644;
	return fd_take(&tree);
}

static int remount(struct rootfs *rootfs, const struct mount_step *step, struct error *err)
{
	AUTO_CLOSE int tree = inroot_open(rootfs->root, step->mount.destination, O_PATH);

	if (tree < 0)
		return fail_errno(err, "open");
	if (step->options.data.count)
		return fail(err, "a remount can change only flags and propagation");
	return bind_apply_options(tree, &step->options, err);
}

static void keep_if_anchor(struct rootfs *rootfs, const char *destination, int *tree)
{
	bool is_root = text_equal(destination, "/");

	for (int i = 0; i < ANCHORS; i++)
		if (is_root || text_equal(destination, anchor_paths[i]))
			fd_replace(&rootfs->anchors[i], is_root ? -1 : fd_take(tree));
	if (is_root)
		fd_replace(&rootfs->root, fd_take(tree));
}

static int carry_out(struct rootfs *rootfs, const struct mount_step *step, struct error *err)
{
	const char *destination = step->mount.destination;
	mode_t mode = S_IFDIR | 0755;
	AUTO_CLOSE int point = -1;
	AUTO_CLOSE int tree = -1;
	bool existed;

	if (step->kind == STEP_REMOUNT)
		return remount(rootfs, step, err);
	if (refuse_link(rootfs, step, err) < 0 ||
	    (step->kind == STEP_BIND && (tree = take_source(rootfs, step, &mode, err)) < 0))
		return -1;
	point = mount_point_open(rootfs, destination, mode, &existed, err);
	if (point < 0 && err->code == EROFS && rootfs->plan->spec->root.is_jobs &&
	    job_root_make_room(rootfs, destination, err) == 0)
		point = mount_point_open(rootfs, destination, mode, &existed, err);
	if (point < 0)
		return -1;
	if (step->kind == STEP_CGROUP)
		return cgroup_view_mount(rootfs, step, point, err);
	if (step->kind == STEP_FILESYSTEM &&
	    (tree = filesystem_make(rootfs, step, point, existed, err)) < 0)
		return -1;
	if (mountfd_attach(tree, point) < 0)
		return fail_errno(err, "attach");
	keep_if_anchor(rootfs, destination, &tree);
	return 0;
}

int mounts_gather(struct rootfs *rootfs, struct error *err)
{
	FOR_EACH(step, &rootfs->plan->steps) {
		int *source = list_add(rootfs->arena, &rootfs->sources);

		*source = -1;
		if (step->kind == STEP_BIND && bind_gather(rootfs, step, source, err) < 0)
			return fail_in_step(step, err);
	}
	return 0;
}

int mounts_make(struct rootfs *rootfs, struct error *err)
{
	FOR_EACH(step, &rootfs->plan->steps)
		if (carry_out(rootfs, step, err) < 0)
			return fail_in_step(step, err);
	return 0;
}
