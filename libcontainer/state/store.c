#include "state/store.h"

#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"

#define ID_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-."

/* The sticky bit marks a directory as a container's from the instant of its mkdir(). */
#define DIRECTORY_MODE (S_ISVTX | 0711)

static bool is_containers(const struct stat *status)
{
	return (status->st_mode & (S_IFMT | S_ISVTX | S_IWGRP | S_IWOTH)) == (S_IFDIR | S_ISVTX);
}

int store_fail_unknown(struct error *err)
{
	return fail_code(err, STORE_UNKNOWN, "container does not exist");
}

static int fail_in_use(struct error *err)
{
	return fail_code(err, EEXIST, "container with given ID already exists");
}

static int check_id(const char *id, struct error *err)
{
	if (!*id)
		return fail(err, "container id cannot be empty");
	if (id[strspn(id, ID_CHARACTERS)] || text_equal(id, ".") || text_equal(id, "..") ||
	    strlen(id) > NAME_MAX)
		return fail(err, "invalid container ID format");
	return 0;
}

int store_check_unused(const char *root, const char *id, struct error *err)
{
	AUTO_CLOSE int dir = store_open(root, id, err);

	return dir >= 0 ? fail_in_use(err) : err->code == STORE_UNKNOWN ? 0 : -1;
}

static int fail_taken(int parent, const char *root, const char *id, struct error *err)
{
	struct stat status;

	if (fstatat(parent, id, &status, AT_SYMLINK_NOFOLLOW) == 0 && !is_containers(&status))
		return fail_code(err, EEXIST, "%s/%s already exists, and is not redoubt's", root,
				 id);
	return fail_in_use(err);
}

int store_claim(const char *root, const char *id, struct error *err)
{
	enum { MOST_TRIES = 100 };
	AUTO_CLOSE int parent = directory_open_or_make(root, 0700, err);

	/* Until it is locked, a new directory looks abandoned, and another command may remove it.
	 */
	for (int tries = 0; parent >= 0 && tries < MOST_TRIES; tries++) {
		AUTO_CLOSE int dir = -1;

		if (mkdirat(parent, id, DIRECTORY_MODE) < 0)
			return errno == EEXIST ? fail_taken(parent, root, id, err)
					       : fail_errno(err, "mkdir %s/%s", root, id);
		dir = store_open(root, id, err);
		if (dir >= 0 && store_lock(dir, true, err) == 0)
			return fd_take(&dir);
		if (err->code != STORE_UNKNOWN) {
			unlinkat(parent, id, AT_REMOVEDIR);
			break;
		}
	}
	return -1;
}

int store_open(const char *root, const char *id, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, "%s/%s", root, id);
	AUTO_CLOSE int dir = -1;
	struct stat status;

	if (check_id(id, err) < 0)
		return -1;
	dir = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir < 0 || fstat(dir, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR ? store_fail_unknown(err)
							   : fail_errno(err, "open %s", path);

	/* Whatever else lies under a mistaken --root is never read, run or removed. */
	if (!is_containers(&status))
		return store_fail_unknown(err);
	if (status.st_uid != geteuid())
		return fail_code(err, EACCES, "%s belongs to another user", path);
	return fd_take(&dir);
}

int store_lock(int dir, bool wait, struct error *err)
{
	struct stat status;

	if (TEMP_FAILURE_RETRY(flock(dir, LOCK_EX | (wait ? 0 : LOCK_NB))) < 0 ||
	    fstat(dir, &status) < 0)
		return fail_errno(err, "lock the container");
	return status.st_nlink ? 0 : store_fail_unknown(err);
}

void store_unlock(int dir)
{
	flock(dir, LOCK_UN);
}

/* Ours hold files and one level of directories. */
static int empty_directory(int dir, int levels, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names;

	if (directory_list(&arena, dir, ".", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names) {
		AUTO_CLOSE int inner = -1;

		if (unlinkat(dir, *name, 0) == 0 || errno == ENOENT)
			continue;
		if (errno == EISDIR && levels)
			inner = openat(dir, *name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (inner >= 0 && empty_directory(inner, levels - 1, err) < 0)
			return -1;
		if (inner < 0 || unlinkat(dir, *name, AT_REMOVEDIR) < 0)
			return fail_errno(err, "remove %s", *name);
	}
	return 0;
}

int store_remove(const char *root, const char *id, int dir, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = arena_printf(&arena, "%s/%s", root, id);

	if (empty_directory(dir, 1, err) < 0)
		return fail_context(err, "%s", path);
	return rmdir(path) < 0 ? fail_errno(err, "remove %s", path) : 0;
}
