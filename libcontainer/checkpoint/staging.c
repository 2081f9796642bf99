#include "checkpoint/staging.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "rootfs/mountfd.h"

/* The container's root must be able to pass all that lies above, and CRIU needs nothing in it. */
static const char *top_of(const struct subject *subject)
{
	return host_shared_directory(subject->host);
}

const char *staging_path(const struct subject *subject, size_t index)
{
	return arena_printf(subject->arena, "%s/%zu", top_of(subject), index);
}

/* A mount can be cloned only in its own namespace, and attached only in the caller's. */
static int stage_one(const struct subject *subject, int ours, const char *point, size_t index,
		     struct error *err)
{
	const char *path = staging_path(subject, index);
	AUTO_CLOSE int top = mount_roles_open(subject, point, O_PATH);
	AUTO_CLOSE int tree = -1;
	struct stat status;

	if (top < 0 || fstat(top, &status) < 0 || setns(subject->pidfd, CLONE_NEWNS) < 0 ||
	    (tree = mountfd_clone(top, REACH_TOP)) < 0 || setns(ours, CLONE_NEWNS) < 0 ||
	    (S_ISDIR(status.st_mode) ? mkdir(path, 0700) : mknod(path, S_IFREG, 0)) < 0 ||
	    move_mount(tree, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno(err, "set the mount on %s aside for CRIU", point);
	return 0;
}

int staging_lay_out(const struct subject *subject, const struct mount_roles *mounts,
		    struct error *err)
{
	AUTO_CLOSE int top = directory_open_or_make(top_of(subject), 0700, err);
	AUTO_CLOSE int null = mount_roles_open(subject, NULL_DEVICE_KEY, O_PATH);
	AUTO_CLOSE int ours = -1;

	if (top < 0)
		return -1;
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_SLAVE | MS_REC, NULL) < 0 ||
	    mount("staging", top_of(subject), "tmpfs", MS_NOSUID | MS_NODEV, "mode=711") < 0 ||
	    (ours = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)) < 0)
		return fail_errno(err, "make a mount namespace for CRIU");
	for (size_t i = 0; i < mounts->count; i++) {
		const struct mount_role *mount = &mounts->items[i];

		if ((mount->key || text_equal(mount->point, "/")) &&
		    stage_one(subject, ours, mount->point, i, err) < 0)
			return -1;
	}
	if (null >= 0 && stage_one(subject, ours, NULL_DEVICE_KEY, mounts->count, err) < 0)
		return -1;
	return chdir(top_of(subject)) < 0 ? fail_errno(err, "chdir") : 0;
}
