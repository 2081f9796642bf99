/* Open files and directories. */
#include <dirent.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/param.h>
#include <unistd.h>

#include "view/call.h"

int view_open_file(const char *path, uint32_t flags, mode_t mode, struct fuse_open_out *reply)
{
	const uint32_t passed = O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_DIRECTORY;
	int file =
		open(path, (int)(flags & passed) | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
		     mode & 07777);

	*reply = (struct fuse_open_out){.fh = (uint64_t)file, .open_flags = FOPEN_DIRECT_IO};
	return file;
}

ssize_t view_open(struct view_call *call)
{
	const struct fuse_open_in *request = call->request;

	if (view_open_file(call->path, request->flags, 0, call->reply) < 0)
		return -1;
	return sizeof(struct fuse_open_out);
}

ssize_t view_read(struct view_call *call)
{
	const struct fuse_read_in *request = call->request;

	return pread((int)request->fh, call->reply, request->size, (off_t)request->offset);
}

ssize_t view_write(struct view_call *call)
{
	const struct fuse_write_in *request = call->request;
	ssize_t written =
		pwrite((int)request->fh, call->rest, request->size, (off_t)request->offset);

	*(struct fuse_write_out *)call->reply = (struct fuse_write_out){(uint32_t)written};
	return written < 0 ? -1 : (ssize_t)sizeof(struct fuse_write_out);
}

ssize_t view_sync(struct view_call *call)
{
	return fsync((int)((struct fuse_fsync_in *)call->request)->fh);
}

/* Each request names its place, so entries that do not fit are read again with the next. */
ssize_t view_read_directory(struct view_call *call)
{
	const struct fuse_read_in *request = call->request;
	_Alignas(struct dirent64) char entries[4096];
	const struct dirent64 *entry;
	size_t used = 0;
	ssize_t size;

	if (lseek((int)request->fh, (off_t)request->offset, SEEK_SET) < 0 ||
	    (size = getdents64((int)request->fh, entries, sizeof(entries))) < 0)
		return -1;
	for (ssize_t at = 0; at < size; at += entry->d_reclen) {
		struct fuse_dirent *out = (void *)((char *)call->reply + used);
		size_t length;
		size_t room;

		entry = (const void *)(entries + at);
		length = strlen(entry->d_name);
		room = FUSE_DIRENT_ALIGN(FUSE_NAME_OFFSET + length);
		if (used + room > request->size)
			break;
		memset(out, 0, room);
		*out = (struct fuse_dirent){entry->d_ino, (uint64_t)entry->d_off, (uint32_t)length,
					    entry->d_type};
		memcpy(out->name, entry->d_name, length);
		used += room;
	}
	return (ssize_t)used;
}

ssize_t view_release(struct view_call *call)
{
	return close((int)((struct fuse_release_in *)call->request)->fh);
}
