/* The places for mounts. Each is resolved once, inside the root. */
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "rootfs/parts.h"

/* The image's links can lead any path anywhere in the root, so judge the file and not the path. */
static int check_mount_point(const struct rootfs *rootfs, const char *path, int point,
			     bool wants_directory, struct error *err)
{
	const unsigned wanted = STATX_TYPE | STATX_INO | STATX_MNT_ID;
	struct statfs filesystem;
	struct statx root = {0}; /* needed only where the file is the top of a mount */
	struct statx found;

	if (statx(point, "", AT_EMPTY_PATH, wanted, &found) < 0 ||
	    ((found.stx_attributes & STATX_ATTR_MOUNT_ROOT) &&
	     statx(rootfs->root, "", AT_EMPTY_PATH, wanted, &root) < 0) ||
	    fstatfs(point, &filesystem) < 0)
		return fail_errno(err, "stat the destination");
	if (S_ISDIR(found.stx_mode) != wants_directory)
		return fail_code(err, ENOTDIR, "the %s is not a directory",
				 wants_directory ? "destination" : "source");
	if (found.stx_mnt_id == root.stx_mnt_id && found.stx_ino == root.stx_ino &&
	    !text_equal(path, "/"))
		return fail_code(err, ELOOP, "the destination is a link to the root");
	if (filesystem.f_type == PROC_SUPER_MAGIC && !proc_file_may_be_covered(path) &&
	    !text_equal(path, "/proc"))
		return fail(err, "it cannot be mounted because it is inside /proc");
	return 0;
}

int mount_point_open(const struct rootfs *rootfs, const char *path, mode_t mode, bool *existed,
		     struct error *err)
{
	AUTO_CLOSE int point = inroot_open(rootfs->root, path, O_PATH);

	if (existed)
		*existed = point >= 0;
	if (point < 0 && errno == ENOENT)
		point = inroot_make_missing(rootfs->root, path, mode);
	if (point < 0)
		return fail_errno(err, "make the destination");
	return check_mount_point(rootfs, path, point, S_ISDIR(mode), err) < 0 ? -1
									      : fd_take(&point);
}
