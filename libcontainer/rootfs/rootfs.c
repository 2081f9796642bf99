#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "rootfs/parts.h"

static bool has_mount_namespace(const struct rootfs *rootfs)
{
	return spec_namespace(rootfs->plan->spec, CLONE_NEWNS) != NULL;
}

/* Nothing that we mount may travel back to the host, and pivot_root() refuses a shared parent. */
static int unshare_parent_mount(struct rootfs *rootfs, struct error *err)
{
	for (const char *path = rootfs->plan->path;; path = path_parent(rootfs->arena, path)) {
		if (mount(NULL, path, NULL, MS_SLAVE, NULL) == 0)
			return 0;
		if (errno != EINVAL || text_equal(path, "/"))
			return fail_errno(err, "stop propagation from %s", path);
	}
}

int rootfs_gather(struct rootfs *rootfs, struct error *err)
{
	int asked = rootfs->plan->spec->platform.rootfs_propagation;
	bool shared = asked & MS_SHARED;
	int host_side = shared || asked == (MS_PRIVATE | MS_REC) ? asked : MS_SLAVE | MS_REC;

	rootfs->root = rootfs->stage = -1;
	for (int i = 0; i < ANCHORS; i++)
		rootfs->anchors[i] = -1;
	if (has_mount_namespace(rootfs) && mount(NULL, "/", NULL, (unsigned)host_side, NULL) < 0)
		return fail_errno(err, "set the propagation of the host's mounts");
	rootfs->location = open(rootfs->plan->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (rootfs->location < 0)
		return fail_errno(err, "open the rootfs %s", rootfs->plan->path);
	if (mounts_gather(rootfs, err) < 0 || devices_gather(rootfs, err) < 0)
		return -1;
	if (shared && has_mount_namespace(rootfs) && unshare_parent_mount(rootfs, err) < 0)
		return -1;
	return root_gather(rootfs, err);
}

static int make_working_directory(struct rootfs *rootfs, struct error *err)
{
	const struct process *process = rootfs->plan->spec->process;
	AUTO_CLOSE int fd = -1;

	if (!process || text_equal(process->cwd, "/"))
		return 0;

	/* One that we may not look at can still be the user's: chdir() will tell. */
	fd = inroot_make(rootfs->root, process->cwd, S_IFDIR | 0755);
	if (fd < 0 && errno != EACCES)
		return fail_errno(err, "process.cwd: make \"%s\"", process->cwd);
	return 0;
}

int rootfs_mount(struct rootfs *rootfs, struct error *err)
{
	mode_t mask = umask(0);
	int result = root_mount(rootfs, err);

	umask(mask);
	return result;
}

int rootfs_furnish(struct rootfs *rootfs, struct error *err)
{
	mode_t mask = umask(0);
	bool failed = mounts_make(rootfs, err) < 0 || devices_make(rootfs, err) < 0;

	umask(mask);
	if (failed || make_working_directory(rootfs, err) < 0)
		return -1;
	return scratch_settle(rootfs, err);
}

static int pivot(struct rootfs *rootfs, struct error *err)
{
	bool shared = rootfs->plan->spec->platform.rootfs_propagation & MS_SHARED;
	AUTO_CLOSE int old_root = shared ? open("/", O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	/* The old root ends up stacked on the new one, which needs no directory to hold it. */
	if (syscall(SYS_pivot_root, ".", ".") < 0)
		return fail_errno(err, "pivot_root");
	if (shared && mountfd_set_propagation(old_root, MS_SLAVE | MS_REC) < 0)
		return fail_errno(err, "stop propagation from the old root");
	if (umount2(".", MNT_DETACH) < 0)
		return fail_errno(err, "detach the old root");
	return 0;
}

/* The host's mounts stay below. A whole procfs among them would let the container mount another. */
static int move_over_root(struct rootfs *rootfs, struct error *err)
{
	FOR_EACH(point, &rootfs->plan->host_kernel_mounts) {
		if (mount(NULL, *point, NULL, MS_SLAVE | MS_REC, NULL) < 0 && errno == ENOENT)
			continue;
		if (umount2(*point, MNT_DETACH) < 0 &&
		    mount("tmpfs", *point, "tmpfs", MS_RDONLY, NULL) < 0)
			return fail_errno(err, "hide the host's %s", *point);
	}
	if (move_mount(rootfs->root, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno(err, "move the rootfs over /");
	return 0;
}

int rootfs_enter(struct rootfs *rootfs, struct error *err)
{
	int propagation = rootfs->plan->spec->platform.rootfs_propagation;
	bool pivots = has_mount_namespace(rootfs) && !rootfs->plan->no_pivot;

	if (fchdir(rootfs->root) < 0)
		return fail_errno(err, "enter the rootfs");
	if (has_mount_namespace(rootfs) && (pivots ? pivot : move_over_root)(rootfs, err) < 0)
		return -1;
	if (!pivots && chroot(".") < 0)
		return fail_errno(err, "chroot");
	if ((propagation & (MS_SHARED | MS_UNBINDABLE)) &&
	    mountfd_set_propagation(rootfs->root, propagation) < 0)
		return fail_errno(err, "linux.rootfsPropagation");
	return 0;
}

void rootfs_abandon(struct rootfs *rootfs)
{
	if (rootfs->root >= 0 && !has_mount_namespace(rootfs) && fchdir(rootfs->root) == 0)
		umount2(".", MNT_DETACH);
}
