#include "copy/below.h"

#include <unistd.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/text.h"

int below_open(int dir, const char *path, int flags, struct error *err)
{
	int fd = open_resolving(dir, path, flags, 0,
				RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);

	if (fd >= 0)
		return fd;
	if (errno == ELOOP)
		return fail_code(err, ELOOP, "a symbolic link, which is not followed");
	if (errno == EXDEV)
		return fail_code(err, EXDEV, "on another mount, which is not entered");
	return fail_code(err, errno, "%s", errno_text(errno));
}

int below_look(int dir, const char *name, struct stat *status, struct error *err)
{
	struct error failure;
	AUTO_CLOSE int fd = below_open(dir, name, O_PATH | O_NOFOLLOW, &failure);

	*status = (struct stat){0};
	if (fd >= 0)
		return fstat(fd, status) < 0 ? fail_errno(err, "stat") : 0;
	return failure.code == ENOENT ? 0 : fail_code(err, failure.code, "%s", failure.text);
}

static int check_readable_kind(int fd, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno(err, "stat");
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return fail(err, "neither a regular file nor a directory");
	return 0;
}

int below_open_readable(int dir, const char *path, struct error *err)
{
	/* Looks first, since merely opening a device can do harm. */
	AUTO_CLOSE int fd = below_open(dir, path, O_PATH, err);

	if (fd < 0 || check_readable_kind(fd, err) < 0)
		return -1;
	fd_replace(&fd, below_open(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, err));
	return fd < 0 || check_readable_kind(fd, err) < 0 ? -1 : fd_take(&fd);
}

int below_make_directory(int dir, const char *path, struct owner owner, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names = text_split(&arena, path, "/");
	AUTO_CLOSE int level = -1;

	if (!names.count)
		strings_add(&arena, &names, ".");
	FOR_EACH(name, &names) {
		if (mkdirat(dir, *name, 0755) < 0 && errno != EEXIST)
			return fail_errno(err, "mkdir");
		fd_replace(&level, below_open(dir, *name, O_RDONLY | O_DIRECTORY, err));
		if (level < 0)
			return -1;
		if (fchown(level, owner.uid, owner.gid) < 0)
			return fail_errno(err, "chown");
		dir = level;
	}
	return fd_take(&level);
}

int below_open_parent(int dir, const struct stat *expected, struct error *err)
{
	AUTO_CLOSE int parent = open_resolving(dir, "..", O_PATH | O_DIRECTORY, 0, RESOLVE_NO_XDEV);
	struct stat status;

	if (parent < 0 || fstat(parent, &status) < 0)
		return fail_errno(err, "open the parent");
	if (!is_same_inode(&status, expected))
		return fail_code(err, ESTALE, "the directory was moved meanwhile");
	return fd_take(&parent);
}
