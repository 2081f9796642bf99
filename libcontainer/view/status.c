/* What a file has beside its data. Ids are translated here, in both directions. */
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "view/call.h"

/* The view is one device, and /run another with inodes of its own. Archivers go by these numbers.
 */
static uint64_t unique_number(const struct view_call *call, const struct stat *status)
{
	enum { DEVICE_SHIFT = 36 };

	return status->st_ino ^ (uint64_t)(minor(status->st_dev) ^ minor(call->device))
					<< DEVICE_SHIFT;
}

struct fuse_attr view_describe(const struct view_call *call, const struct stat *status)
{
	const struct owner owner =
		id_maps_apply(call->outward, (struct owner){status->st_uid, status->st_gid});

	return (struct fuse_attr){
		.ino = unique_number(call, status),
		.size = (uint64_t)status->st_size,
		.blocks = (uint64_t)status->st_blocks,
		.atime = (uint64_t)status->st_atim.tv_sec,
		.mtime = (uint64_t)status->st_mtim.tv_sec,
		.ctime = (uint64_t)status->st_ctim.tv_sec,
		.atimensec = (uint32_t)status->st_atim.tv_nsec,
		.mtimensec = (uint32_t)status->st_mtim.tv_nsec,
		.ctimensec = (uint32_t)status->st_ctim.tv_nsec,
		.mode = status->st_mode,
		.nlink = (uint32_t)status->st_nlink,
		.uid = owner.uid,
		.gid = owner.gid,
		.rdev = (uint32_t)status->st_rdev,
	};
}

/* On ESTALE the kernel looks the name up again. */
static int look(const struct view_call *call, struct stat *status)
{
	if (lstat(call->path, status) < 0)
		return -1;
	errno = ESTALE;
	return (status->st_mode & S_IFMT) == call->node->kind ? 0 : -1;
}

ssize_t view_get_status(struct view_call *call)
{
	struct fuse_attr_out *reply = call->reply;
	struct stat status;

	if (look(call, &status) < 0)
		return -1;
	*reply = (struct fuse_attr_out){.attr = view_describe(call, &status)};
	return sizeof(*reply);
}

static struct timespec choose_time(uint32_t valid, uint32_t given, uint32_t now, uint64_t seconds,
				   uint32_t nanoseconds)
{
	if (!(valid & given))
		return (struct timespec){.tv_nsec = UTIME_OMIT};
	return (struct timespec){(time_t)seconds, valid & now ? UTIME_NOW : (long)nanoseconds};
}

/* An id that the container lacks is kept as it is, unless that would make it one that it has. */
static int check_round_trip(const struct view_call *call, struct owner given, struct owner kept)
{
	const struct owner shown = id_maps_apply(call->outward, kept);

	errno = EINVAL;
	return shown.uid == given.uid && shown.gid == given.gid ? 0 : -1;
}

ssize_t view_set_status(struct view_call *call)
{
	const struct fuse_setattr_in *wanted = call->request;
	const uint32_t valid = wanted->valid;
	const char *path = call->path;
	const struct owner given = {valid & FATTR_UID ? wanted->uid : OWNER_CALLER.uid,
				    valid & FATTR_GID ? wanted->gid : OWNER_CALLER.gid};
	const struct owner owner = id_maps_apply(call->inward, given);
	const struct timespec times[] = {
		choose_time(valid, FATTR_ATIME, FATTR_ATIME_NOW, wanted->atime, wanted->atimensec),
		choose_time(valid, FATTR_MTIME, FATTR_MTIME_NOW, wanted->mtime, wanted->mtimensec),
	};
	struct stat status;

	/* Docker closes what it takes for an unused mount point to all but root. */
	if (call->node == node_from_number(FUSE_ROOT_ID))
		return view_get_status(call);
	if (look(call, &status) < 0 || check_round_trip(call, given, owner) < 0 ||
	    ((valid & (FATTR_UID | FATTR_GID)) && lchown(path, owner.uid, owner.gid) < 0) ||
	    ((valid & FATTR_MODE) && chmod(path, wanted->mode & 07777) < 0) ||
	    ((valid & FATTR_SIZE) && truncate(path, (off_t)wanted->size) < 0) ||
	    utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	return view_get_status(call);
}

ssize_t view_read_link(struct view_call *call)
{
	return readlink(call->path, call->reply, PATH_MAX - 1);
}

ssize_t view_get_usage(struct view_call *call)
{
	struct fuse_statfs_out *reply = call->reply;
	struct statvfs usage;

	if (statvfs("/", &usage) < 0)
		return -1;
	reply->st = (struct fuse_kstatfs){
		.blocks = usage.f_blocks,
		.bfree = usage.f_bfree,
		.bavail = usage.f_bavail,
		.files = usage.f_files,
		.ffree = usage.f_ffree,
		.bsize = (uint32_t)usage.f_bsize,
		.namelen = (uint32_t)usage.f_namemax,
		.frsize = (uint32_t)usage.f_frsize,
	};
	return sizeof(*reply);
}

/* The reply holds `size` bytes. A request with no room for any asks only how many there are. */
static ssize_t reply_sized(struct view_call *call, ssize_t size)
{
	const struct fuse_getxattr_in *request = call->request;

	if (size >= 0 && !request->size) {
		*(struct fuse_getxattr_out *)call->reply =
			(struct fuse_getxattr_out){(uint32_t)size};
		return sizeof(struct fuse_getxattr_out);
	}
	if (size <= (ssize_t)request->size)
		return size;
	errno = ERANGE;
	return -1;
}

ssize_t view_get_attribute(struct view_call *call)
{
	ssize_t size = lgetxattr(call->path, call->rest, call->reply, XATTR_SIZE_MAX);

	if (size > 0)
		size = (ssize_t)id_maps_apply_to_attribute(call->outward, call->rest, call->reply,
							   (size_t)size);
	return reply_sized(call, size);
}

ssize_t view_list_attributes(struct view_call *call)
{
	return reply_sized(call, llistxattr(call->path, call->reply, XATTR_LIST_MAX));
}

ssize_t view_set_attribute(struct view_call *call)
{
	const uint32_t *size_and_flags = call->request;
	char *value = call->rest + strlen(call->rest) + 1;
	size_t size =
		id_maps_apply_to_attribute(call->inward, call->rest, value, size_and_flags[0]);

	return lsetxattr(call->path, call->rest, value, size, (int)size_and_flags[1]);
}

ssize_t view_remove_attribute(struct view_call *call)
{
	return lremovexattr(call->path, call->rest);
}
