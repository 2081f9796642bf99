/*
 * Writing a file. It is written in place, so that it keeps its owner, mode and links, and watchers
 * see a write. But that begins only when all has come, so an upload that breaks off loses nothing.
 */
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "serve/inside/operations.h"
#include "serve/inside/report.h"

/* What has come: the first part in a file without a name, and the rest in memory. */
struct upload {
	const char *path;
	int spool;
	off_t spooled;
	size_t held;
	char memory[MIB];
};

static int read_exactly(void *out, size_t size, struct error *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = read(STDIN_FILENO, (char *)out + done, size - done);

		if (got <= 0)
			return fail_code(err, EIO, "the upload was cut short");
		done += (size_t)got;
	}
	return 0;
}

static int open_spool(const char *directory)
{
	AUTO_FREE struct arena arena = {0};
	char *name = arena_printf(&arena, "%s/.upload-XXXXXX", directory);
	int spool = mkostemp(name, O_CLOEXEC);

	if (spool >= 0)
		unlink(name);
	return spool;
}

static int spill(struct upload *upload, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	if (upload->spool < 0)
		upload->spool = open_spool("/tmp");
	if (upload->spool < 0)
		upload->spool = open_spool(path_parent(&arena, upload->path));
	if (upload->spool < 0 || fd_write_all(upload->spool, upload->memory, upload->held) < 0)
		return fail_errno(err, "write %s", upload->path);
	upload->spooled += (off_t)upload->held;
	upload->held = 0;
	return 0;
}

static int receive(struct upload *upload, struct error *err)
{
	for (;;) {
		uint32_t size;

		if (read_exactly(&size, sizeof(size), err) < 0)
			return -1;
		if (!size)
			return upload->spool < 0 ? 0 : spill(upload, err);
		if (size > sizeof(upload->memory))
			return fail(err, "a piece is too large");
		if (size > sizeof(upload->memory) - upload->held && spill(upload, err) < 0)
			return -1;
		if (read_exactly(upload->memory + upload->held, size, err) < 0)
			return -1;
		upload->held += size;
	}
}

/* The spool gives each part back before the file takes it, so the room is needed only once. */
static int pour(struct upload *upload, int file)
{
	for (off_t at = 0; at < upload->spooled;) {
		ssize_t size = pread(upload->spool, upload->memory, sizeof(upload->memory), at);

		if (size <= 0)
			return -1;
		fallocate(upload->spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at, size);
		if (fd_write_all(file, upload->memory, (size_t)size) < 0)
			return -1;
		at += size;
	}
	return fd_write_all(file, upload->memory, upload->held);
}

static int set_metadata(int file, char *const *assignments, struct error *err)
{
	static char names[XATTR_LIST_MAX];
	AUTO_FREE struct arena arena = {0};
	ssize_t size = flistxattr(file, names, sizeof(names));

	for (const char *name = names; size > 0 && name < names + size; name += strlen(name) + 1)
		if (text_after(name, INSIDE_METADATA))
			fremovexattr(file, name);
	for (; *assignments; assignments++) {
		int length = (int)strcspn(*assignments, "=");
		const char *value = *assignments + length + ((*assignments)[length] != '\0');

		if (fsetxattr(file,
			      arena_printf(&arena, INSIDE_METADATA "%.*s", length, *assignments),
			      value, strlen(value), 0) == 0)
			continue;
		if (errno == ENOTSUP)
			return fail_code(
				err, ENOTSUP,
				"a workspace's files can have metadata only from Linux 6.6 on");
		return fail_errno(err, "set the metadata %.*s", length, *assignments);
	}
	return 0;
}

static int open_target(const char *path, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int file = -1;
	struct stat status;

	if (inside_make_directories(path_parent(&arena, path), err) < 0)
		return -1;
	file = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0644);
	if (file < 0 || fstat(file, &status) < 0)
		return fail_errno(err, "write %s", path);
	return S_ISREG(status.st_mode) ? fd_take(&file) : fail(err, "%s is no regular file", path);
}

/* The room is taken while the old contents are still there, so a full disk leaves them whole. */
static int replace(struct upload *upload, int file, char *const *metadata, struct error *err)
{
	off_t size = upload->spooled + (off_t)upload->held;

	if (upload->held && fallocate(file, FALLOC_FL_KEEP_SIZE, 0, size) < 0 && errno == ENOSPC)
		return fail_errno(err, "write %s", upload->path);
	if (set_metadata(file, metadata, err) < 0)
		return -1;
	if (pour(upload, file) < 0 || ftruncate(file, size) < 0)
		return fail_errno(err, "write %s", upload->path);
	return 0;
}

int inside_write(const char *path, char *const *more, struct error *err)
{
	static struct upload upload;
	AUTO_CLOSE int file = -1;
	struct stat status;
	bool is_new;

	upload.path = path;
	upload.spool = -1;
	if (receive(&upload, err) < 0)
		return -1;
	is_new = lstat(path, &status) < 0;
	file = open_target(path, err);
	if (file < 0)
		return -1;
	if (replace(&upload, file, more, err) == 0)
		return report_entry(path, err);
	if (is_new)
		unlink(path);
	return -1;
}
