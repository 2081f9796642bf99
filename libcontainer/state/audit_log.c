#include "state/audit_log.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"

static int open_log(struct arena *arena, const char *path, struct error *err)
{
	const int flags = O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	int fd = open(path, flags, 0600);

	if (fd < 0 && errno == ENOENT) {
		AUTO_CLOSE int dir = directory_open_or_make(path_parent(arena, path), 0700, err);

		if (dir < 0)
			return -1;
		fd = openat(dir, path_name(path), flags, 0600);
	}
	return fd < 0 ? fail_errno(err, "open") : fd;
}

/* A writer that is killed can leave half a line, which must not spoil the next. */
static bool ends_in_mid_line(int fd, off_t size)
{
	char last;

	return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
}

/* Anyone who can read the file can hold its lock, and so can a writer that is stopped. */
static bool take_lock(int fd)
{
	uint64_t deadline = deadline_after(NS_PER_SECOND);

	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK || clock_now() >= deadline)
			return false;
		poll_until(NULL, 0, deadline_after(NS_PER_MS));
	}
	return true;
}

static int check_regular(int fd, struct stat *status, struct error *err)
{
	if (fstat(fd, status) < 0)
		return fail_errno(err, "stat");
	return S_ISREG(status->st_mode) ? 0 : fail(err, "not a regular file");
}

/* One write() appends in one piece. The lock is only for taking back a line that did not fit. */
static int append(struct arena *arena, int fd, const struct text *line, struct error *err)
{
	struct text whole = {.arena = arena};
	bool locked = take_lock(fd);
	struct stat status;

	if (check_regular(fd, &status, err) < 0)
		return -1;
	if (ends_in_mid_line(fd, status.st_size))
		text_add(&whole, "\n");
	text_add_bytes(&whole, line->data, line->length);
	text_add(&whole, "\n");
	if (fd_write_all(fd, whole.data, whole.length) == 0)
		return 0;
	error_set_errno(err, "write");
	if (!locked || ftruncate(fd, status.st_size) < 0)
		return fail_context(err, "part of a line may be left");
	return -1;
}

int audit_log_append(const char *path, const struct text *line, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int fd = open_log(&arena, path, err);

	if (fd < 0 || append(&arena, fd, line, err) < 0)
		return fail_context(err, "audit log %s", path);
	return 0;
}

int audit_log_check(const char *path, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int fd = open_log(&arena, path, err);
	struct statvfs disk;
	struct stat status;

	if (fd < 0 || check_regular(fd, &status, err) < 0)
		return fail_context(err, "audit log %s", path);
	if (fstatvfs(fd, &disk) < 0 || !disk.f_blocks || disk.f_bfree)
		return 0;
	errno = ENOSPC;
	return fail_errno(err, "audit log %s", path);
}
