#include "base/inroot.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"

enum { MOST_RETRIES = 1000, MOST_LINKS = 40 };

int open_resolving(int dir, const char *path, int flags, mode_t mode, uint64_t resolve)
{
	struct open_how how = {
		.flags = (unsigned)flags | O_CLOEXEC, .mode = mode, .resolve = resolve};
	int retries = 0;
	int fd;

	do
		fd = (int)syscall(SYS_openat2, dir, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && retries++ < MOST_RETRIES);
	return fd;
}

int inroot_open(int root, const char *path, int flags)
{
	return open_resolving(root, path, flags, 0, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

/*
 * Makes the first missing component of *path, or rewrites *path through the dangling link that
 * stands there. The text only steers: every descriptor still comes from inroot_open().
 */
static int make_one(struct arena *arena, int root, const char **path, mode_t mode, int *links)
{
	const char *missing = *path;
	const char *parent_path;
	const char *rest;
	const char *target;
	AUTO_CLOSE int parent = -1;

	for (;; missing = parent_path) {
		parent_path = path_parent(arena, missing);
		parent = inroot_open(root, parent_path, O_PATH | O_DIRECTORY);
		if (parent >= 0)
			break;
		if (errno != ENOENT || text_equal(parent_path, missing))
			return -1;
	}
	rest = *path + strlen(missing);
	if (missing != *path)
		mode = S_IFDIR | 0755;
	if ((S_ISDIR(mode) ? mkdirat(parent, path_name(missing), mode & 07777)
			   : mknodat(parent, path_name(missing), mode, 0)) == 0)
		return 0;
	if (errno != EEXIST)
		return -1;
	if (++*links > MOST_LINKS) {
		errno = ELOOP;
		return -1;
	}
	target = link_read(arena, parent, path_name(missing));
	if (target)
		*path = arena_printf(arena, "%s/%s%s", *target == '/' ? "" : parent_path, target,
				     rest);
	return 0;
}

/* Without repeated or trailing slashes, but with "..", which only the kernel can resolve. */
NEVER_NULL static const char *tidy(struct arena *arena, const char *path)
{
	struct strings components = text_split(arena, path, "/");

	return arena_printf(arena, "/%s", text_join(arena, &components, "/"));
}

int inroot_make_missing(int root, const char *path, mode_t mode)
{
	AUTO_FREE struct arena arena = {0};
	int links = 0;

	for (int made = 0; made < MOST_RETRIES; made++) {
		int fd;

		path = tidy(&arena, path);
		if (make_one(&arena, root, &path, mode, &links) < 0)
			return -1;
		fd = inroot_open(root, path, O_PATH);
		if (fd >= 0 || errno != ENOENT)
			return fd;
	}
	errno = ENAMETOOLONG;
	return -1;
}

int inroot_make(int root, const char *path, mode_t mode)
{
	int fd = inroot_open(root, path, O_PATH);

	return fd < 0 && errno == ENOENT ? inroot_make_missing(root, path, mode) : fd;
}
