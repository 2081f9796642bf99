#include "sandbox/tree_copy.h"

#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/log.h"
#include "base/number.h"

#define STAY_BELOW (RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV)

static bool is_copied(mode_t mode)
{
	return S_ISREG(mode) || S_ISDIR(mode);
}

static int fail_to_open(struct error *err)
{
	if (errno == ELOOP)
		return fail_code(err, ELOOP, "a symbolic link, which is not followed");
	if (errno == EXDEV)
		return fail_code(err, EXDEV, "on another mount, which is not entered");
	return fail_code(err, errno, "%s", errno_text(errno));
}

int tree_open(int dir, const char *path, struct error *err)
{
	AUTO_CLOSE int fd =
		open_resolving(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, STAY_BELOW);
	struct stat status;

	if (fd < 0 && errno != ENXIO) /* which is a socket's answer */
		return fail_to_open(err);
	if (fd >= 0 && fstat(fd, &status) < 0)
		return fail_errno(err, "stat");
	if (fd < 0 || !is_copied(status.st_mode))
		return fail(err, "neither a regular file nor a directory");
	return fd_take(&fd);
}

static int give(int fd, struct owner owner, struct error *err)
{
	if (owner.uid != OWNER_CALLER.uid && fchown(fd, owner.uid, owner.gid) < 0)
		return fail_errno(err, "chown");
	return 0;
}

static int make_level(int dir, const char *name, mode_t mode, struct owner owner, struct error *err)
{
	AUTO_CLOSE int fd = -1;

	if (mkdirat(dir, name, mode) < 0 && errno != EEXIST)
		return fail_errno(err, "mkdir");
	fd = open_resolving(dir, name, O_RDONLY | O_DIRECTORY, 0,
			    RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS |
				    (owner.uid == OWNER_CALLER.uid ? 0 : RESOLVE_NO_XDEV));
	if (fd < 0)
		return fail_to_open(err);
	return give(fd, owner, err) < 0 ? -1 : fd_take(&fd);
}

int tree_make_directory(int dir, const char *path, struct owner owner, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings names = text_split(&arena, path, "/");
	AUTO_CLOSE int level = -1;

	if (!names.count)
		strings_add(&arena, &names, ".");
	FOR_EACH(name, &names) {
		fd_replace(&level, make_level(level < 0 ? dir : level, *name, 0755, owner, err));
		if (level < 0)
			return -1;
	}
	return fd_take(&level);
}

int tree_make_file(int dir, const char *name, mode_t mode, struct owner owner, struct error *err)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;

	/* Writing into the old file would reach its other names, and keep its mode. */
	if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
		if (!S_ISREG(status.st_mode))
			return fail_code(err, EEXIST,
					 "something other than a regular file is in the way");
		if (unlinkat(dir, name, 0) < 0)
			return fail_errno(err, "replace");
	}
	fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return fail_errno(err, "create");
	return give(fd, owner, err) < 0 ? -1 : fd_take(&fd);
}

static int copy_file(struct tree_copy *copy, int source, const struct stat *status, int dir,
		     const char *name, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	uint64_t left = (uint64_t)status->st_size;
	AUTO_CLOSE int target = -1;

	if (left > copy->byte_limit - copy->bytes)
		return fail_code(err, EFBIG, "more than %s in all",
				 format_size(&arena, copy->byte_limit));
	copy->bytes += left;
	target = tree_make_file(dir, name, (status->st_mode & 0755) | 0600, copy->owner, err);
	if (target < 0)
		return -1;
	while (left) {
		ssize_t sent = TEMP_FAILURE_RETRY(sendfile(target, source, NULL, left));

		if (sent < 0) {
			error_set_errno(err, "write");
			unlinkat(dir, name, 0);
			return -1;
		}
		left = sent ? left - (uint64_t)sent : 0;
	}
	return 0;
}

static int copy_node(struct tree_copy *copy, int source, int dir, const char *name, int depth,
		     struct error *err);

static int copy_entry(struct tree_copy *copy, int source, int target, const char *name, int depth,
		      struct error *err)
{
	AUTO_CLOSE int entry = -1;
	struct stat status;

	if (++copy->files > TREE_COPY_MAX_FILES)
		return fail_code(err, EFBIG, "more than %d files", TREE_COPY_MAX_FILES);
	/* Looks first, since merely opening a device can do harm. */
	if (fstatat(source, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "stat");
	if (!is_copied(status.st_mode)) {
		log_warning("\"%s\" is neither a regular file nor a directory, and was not copied",
			    name);
		return 0;
	}
	entry = tree_open(source, name, err);
	return entry < 0 ? -1 : copy_node(copy, entry, target, name, depth, err);
}

static int copy_node(struct tree_copy *copy, int source, int dir, const char *name, int depth,
		     struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_CLOSE int target = -1;
	struct strings names;
	struct stat status;
	struct error later;
	int result = 0;

	if (fstat(source, &status) < 0)
		return fail_errno(err, "stat");
	if (S_ISREG(status.st_mode))
		return copy_file(copy, source, &status, dir, name, err);
	if (!S_ISDIR(status.st_mode))
		return fail(err, "neither a regular file nor a directory");
	if (depth >= TREE_COPY_MAX_DEPTH)
		return fail_code(err, EFBIG, "more than %d directories deep", TREE_COPY_MAX_DEPTH);
	if (directory_list(&arena, source, ".", &names, err) < 0)
		return -1;
	target = make_level(dir, name, (status.st_mode & 0755) | 0700, copy->owner, err);
	if (target < 0)
		return -1;
	FOR_EACH(entry, &names) {
		if (copy_entry(copy, source, target, *entry, depth + 1, result ? &later : err) == 0)
			continue;
		if (!result)
			result = depth < 4 ? fail_context(err, "%s", *entry) : -1;
		if (!copy->goes_on || copy->files > TREE_COPY_MAX_FILES)
			break;
	}
	return result;
}

int tree_copy(struct tree_copy *copy, int source, int dir, const char *name, struct error *err)
{
	return copy_node(copy, source, dir, name, 0, err);
}
