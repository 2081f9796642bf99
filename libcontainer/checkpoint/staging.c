#include "checkpoint/staging.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "rootfs/mountfd.h"

/* The container's root must be able to pass all that lies above, and CRIU needs nothing in it. */
const char *staging_top(const struct subject *subject)
{
	return host_shared_directory(subject->host);
}

static const char *point_of(const struct subject *subject, size_t index)
{
	return arena_printf(subject->arena, "%s/%zu", staging_top(subject), index);
}

const char *staging_path(const struct subject *subject, const struct mount_roles *mounts,
			 size_t index)
{
	const char *inside = index < mounts->count ? mounts->items[index].inside : NULL;

	return inside ? arena_printf(subject->arena, "%s/%s", point_of(subject, index), inside)
		      : point_of(subject, index);
}

/* A mount can be cloned only in its own namespace. */
static int clone_own(const struct subject *subject, int ours, int top)
{
	AUTO_CLOSE int tree = -1;

	if (setns(subject->pidfd, CLONE_NEWNS) < 0 || (tree = mountfd_clone(top, REACH_TOP)) < 0 ||
	    setns(ours, CLONE_NEWNS) < 0)
		return -1;
	return fd_take(&tree);
}

/* With the bind's flags: where two binds show the same files, CRIU sets them only on the first. */
static int clone_around(const struct mount_role *role)
{
	AUTO_CLOSE int around = open(role->around, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int tree = around < 0 ? -1 : mountfd_clone(around, REACH_TOP);

	if (tree < 0 || mountfd_set_flags(tree, REACH_TOP, (struct mount_flags){role->flags}) < 0)
		return -1;
	return fd_take(&tree);
}

static int stage_one(const struct subject *subject, int ours, const struct mount_role *role,
		     size_t index, struct error *err)
{
	const char *path = point_of(subject, index);
	AUTO_CLOSE int top = mount_roles_open(subject, role->point, O_PATH);
	AUTO_CLOSE int tree = -1;
	struct stat status;

	if (top >= 0)
		tree = role->around ? clone_around(role) : clone_own(subject, ours, top);

	/* runc's binds of cgroups are slaves. CRIU can make one only of a mount that propagates. */
	if (tree >= 0 && !subject->hardening->checkpoint && role->type &&
	    text_after(role->type, "cgroup") && mountfd_set_propagation(tree, MS_SHARED) < 0)
		fd_close(&tree);
	if (tree < 0 || fstat(tree, &status) < 0 ||
	    (S_ISDIR(status.st_mode) ? mkdir(path, 0700) : mknod(path, S_IFREG, 0)) < 0 ||
	    move_mount(tree, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) < 0)
		return fail_errno(err, "set the mount on %s aside for CRIU", role->point);
	return 0;
}

size_t staging_null_index(const struct mount_roles *mounts)
{
	size_t index = 0;

	while (index < mounts->count && !text_equal(mounts->items[index].key, NULL_DEVICE_KEY))
		index++;
	return index;
}

int staging_enter(const struct subject *subject, struct error *err)
{
	const char *path = staging_top(subject);
	AUTO_CLOSE int top = directory_open_or_make(path, 0700, err);

	if (top < 0)
		return -1;
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_SLAVE | MS_REC, NULL) < 0 ||
	    mount("staging", path, "tmpfs", MS_NOSUID | MS_NODEV, "mode=711") < 0)
		return fail_errno(err, "make a mount namespace for CRIU");
	return 0;
}

int staging_lay_out(const struct subject *subject, const struct mount_roles *mounts,
		    struct error *err)
{
	const struct mount_role null_device = {.point = NULL_DEVICE_KEY};
	AUTO_CLOSE int null = mount_roles_open(subject, null_device.point, O_PATH);
	AUTO_CLOSE int ours = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);

	if (ours < 0)
		return fail_errno(err, "open CRIU's mount namespace");
	for (size_t i = 0; i < mounts->count; i++) {
		const struct mount_role *mount = &mounts->items[i];

		if ((mount->key || text_equal(mount->point, "/")) &&
		    stage_one(subject, ours, mount, i, err) < 0)
			return -1;
	}
	if (null >= 0 && stage_one(subject, ours, &null_device, mounts->count, err) < 0)
		return -1;
	return chdir(staging_top(subject)) < 0 ? fail_errno(err, "chdir") : 0;
}
