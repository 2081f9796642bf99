/* Copies part of an image into a new tmpfs. No link is followed, and only files are opened. */
#include <linux/magic.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "rootfs/parts.h"

enum { DEEPEST = 256 };

static int copy_level(int from, int to, int depth, struct error *err);

static int copy_file(int from, int to, const char *name)
{
	AUTO_CLOSE int in =
		openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	AUTO_CLOSE int out =
		in < 0 ? -1 : openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t copied;

	if (out < 0)
		return -1;
	while ((copied = sendfile(out, in, NULL, GIB)) > 0)
		continue;
	return (int)copied;
}

static int copy_subdirectory(int from, int to, const char *name, int depth, struct error *err)
{
	const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	AUTO_CLOSE int in = openat(from, name, flags);
	AUTO_CLOSE int out = in < 0 || mkdirat(to, name, 0700) < 0 ? -1 : openat(to, name, flags);

	if (out < 0)
		return fail_errno(err, "copy %s", name);
	if (depth >= DEEPEST)
		return fail(err, "copy %s: more than %d directories deep", name, DEEPEST);
	return copy_level(in, out, depth + 1, err);
}

static int copy_entry(struct arena *arena, int from, int to, const char *name, int depth,
		      struct error *err)
{
	struct stat status;
	const char *target;
	int made = 0;

	if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "copy %s", name);
	if (S_ISDIR(status.st_mode)) {
		if (copy_subdirectory(from, to, name, depth, err) < 0)
			return -1;
	} else if (S_ISLNK(status.st_mode)) {
		target = link_read(arena, from, name);
		made = target ? symlinkat(target, to, name) : -1;
	} else if (S_ISREG(status.st_mode)) {
		made = copy_file(from, to, name);
	} else if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
		return 0; /* a copy would work where the image's own is nodev */
	} else {
		made = mknodat(to, name, status.st_mode, 0);
	}

	/* The copy is not attached yet, so nobody can swap its names. An unmapped owner is EINVAL.
	 */
	if (made < 0 ||
	    (fchownat(to, name, status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW) < 0 &&
	     errno != EINVAL) ||
	    (!S_ISLNK(status.st_mode) && fchmodat(to, name, status.st_mode & 07777, 0) < 0))
		return fail_errno(err, "copy %s", name);
	return 0;
}

static int copy_level(int from, int to, int depth, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names;

	if (directory_list(&arena, from, ".", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names)
		if (copy_entry(&arena, from, to, *name, depth, err) < 0)
			return -1;
	return 0;
}

int copy_directory(int from, int to, struct error *err)
{
	struct statfs status;

	if (fstatfs(from, &status) < 0 || status.f_type == SYSFS_MAGIC)
		return fail(err, "tmpcopyup: the destination is not a directory of the image");
	return copy_level(from, to, 0, err) < 0 ? fail_context(err, "tmpcopyup") : 0;
}
