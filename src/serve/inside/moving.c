/*
 * Moving a file or a tree. The kernel renames neither across file systems, nor a directory that
 * comes from an image or a snapshot. Those move file by file, so a failure loses none.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "serve/inside/operations.h"
#include "serve/inside/report.h"

/* As mv does, it keeps what the user is allowed to keep. */
static void copy_status(const char *from, const struct stat *status, const char *to)
{
	static char names[XATTR_LIST_MAX];
	static char value[XATTR_SIZE_MAX];
	ssize_t size = llistxattr(from, names, sizeof(names));
	bool same_owner = lchown(to, status->st_uid, status->st_gid) == 0;

	for (const char *name = names; size > 0 && name < names + size; name += strlen(name) + 1) {
		ssize_t length = lgetxattr(from, name, value, sizeof(value));

		if (length >= 0)
			lsetxattr(to, name, value, (size_t)length, 0);
	}
	if (!S_ISLNK(status->st_mode))
		chmod(to, status->st_mode & (same_owner ? ALLPERMS : ACCESSPERMS));
	utimensat(AT_FDCWD, to, (struct timespec[]){status->st_atim, status->st_mtim},
		  AT_SYMLINK_NOFOLLOW);
}

static int copy_contents(const char *from, int out)
{
	AUTO_CLOSE int in = open(from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	ssize_t sent = -1;

	while (in >= 0 && (sent = sendfile(out, in, NULL, GIB)) > 0)
		continue;
	return (int)sent;
}

/* `draft` is an empty file, which `out` has open. */
static int copy_file(const char *from, const struct stat *status, const char *draft, int out)
{
	AUTO_FREE struct arena arena = {0};
	const char *target;

	if (S_ISREG(status->st_mode))
		return copy_contents(from, out);
	unlink(draft);
	if (!S_ISLNK(status->st_mode))
		return mknod(draft, status->st_mode, status->st_rdev);
	target = link_read(&arena, AT_FDCWD, from);
	return target ? symlink(target, draft) : -1;
}

static int move_file(const char *from, const struct stat *status, const char *to, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	char *draft = arena_printf(&arena, "%s/.move-XXXXXX", path_parent(&arena, to));
	AUTO_CLOSE int out = -1;

	if (access(path_parent(&arena, from), W_OK) < 0 || (out = mkostemp(draft, O_CLOEXEC)) < 0)
		return fail_errno(err, "move %s to %s", from, to);
	if (copy_file(from, status, draft, out) == 0) {
		copy_status(from, status, draft);
		if (rename(draft, to) == 0 && unlink(from) == 0)
			return 0;
	}
	error_set_errno(err, "move %s to %s", from, to);
	unlink(draft);
	return -1;
}

/* NOLINTNEXTLINE(misc-no-recursion): a path's length bounds the depth. */
static int move(const char *from, const char *to, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names;
	struct stat status;

	if (rename(from, to) == 0)
		return 0;
	if (errno != EXDEV || lstat(from, &status) < 0)
		return fail_errno(err, "move %s to %s", from, to);
	if (!S_ISDIR(status.st_mode))
		return move_file(from, &status, to, err);
	if (path_below(to, from))
		return fail(err, "%s cannot move into itself", from);
	if (directory_list(&arena, AT_FDCWD, from, &names, err) < 0)
		return -1;
	if (access(path_parent(&arena, from), W_OK) < 0 || (rmdir(to) < 0 && errno != ENOENT) ||
	    mkdir(to, 0700) < 0)
		return fail_errno(err, "move %s to %s", from, to);
	chmod(from, status.st_mode | S_IWUSR);
	FOR_EACH(name, &names)
		if (move(path_absolute(&arena, from, *name), path_absolute(&arena, to, *name),
			 err) < 0)
			return -1;
	copy_status(from, &status, to);
	return rmdir(from) < 0 ? fail_errno(err, "remove %s", from) : 0;
}

int inside_move(const char *path, char *const *more, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *destination = inside_resolve(&arena, more[0]);
	struct stat status;

	if (lstat(path, &status) < 0)
		return fail_errno(err, "%s", path);
	if (inside_make_directories(path_parent(&arena, destination), err) < 0 ||
	    move(path, destination, err) < 0)
		return -1;
	return report_entry(destination, err);
}
