#include "copy/attributes.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

int attributes_set_access(int fd, struct owner owner, const mode_t *mode, struct error *err)
{
	mode_t permissions = mode ? *mode & 07777 : 0;
	struct stat status;
	bool changes_hands;

	if (fstat(fd, &status) < 0)
		return fail_errno(err, "stat");
	changes_hands = owner.uid != OWNER_CALLER.uid &&
			(status.st_uid != owner.uid || status.st_gid != owner.gid);
	if (changes_hands && fchownat(fd, "", owner.uid, owner.gid, AT_EMPTY_PATH) < 0) {
		if (errno != EINVAL)
			return fail_errno(err, "give it to %u:%u", owner.uid, owner.gid);

		/* Our user namespace has no such id. The file stays ours, and must not run as us.
		 */
		if (!S_ISDIR(status.st_mode))
			permissions &= ~(mode_t)(S_ISUID | S_ISGID);
	}
	if (mode && (changes_hands || permissions != (status.st_mode & 07777)) &&
	    fchmod(fd, permissions) < 0)
		return fail_errno(err, "chmod");
	return 0;
}

int attributes_set_times(int fd, const struct stat *source, struct error *err)
{
	const struct timespec times[] = {source->st_atim, source->st_mtim};
	struct stat status;

	if (fstat(fd, &status) < 0 ||
	    (!is_same_mtime(&status, source) && utimensat(fd, "", times, AT_EMPTY_PATH) < 0))
		return fail_errno(err, "set the times");
	return 0;
}

static bool is_overlays(const char *name)
{
	return text_after(name, "trusted.overlay.") || text_after(name, "user.overlay.");
}

static bool is_kept(const struct copy *copy, const char *name)
{
	if (is_overlays(name))
		return copy->style == COPY_LAYER;
	return copy->style != COPY_PLAIN || !text_equal(name, "security.capability");
}

static int list_extended(struct arena *arena, const struct copy *copy, int fd,
			 struct strings *names, struct error *err)
{
	ssize_t size = flistxattr(fd, NULL, 0);
	char *list = size > 0 ? arena_array(arena, (size_t)size + 1, 1) : NULL;

	if (list)
		size = flistxattr(fd, list, (size_t)size);
	if (size < 0 && errno != ENOTSUP)
		return fail_errno(err, "list the extended attributes");
	for (const char *name = list; name && name < list + size; name += strlen(name) + 1)
		if (is_kept(copy, name))
			strings_add(arena, names, name);
	return 0;
}

static int mirror_one(const struct copy *copy, int from, int to, const char *name,
		      struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	char *wanted = arena_array(&arena, 2, XATTR_SIZE_MAX);
	char *present = wanted + XATTR_SIZE_MAX;
	ssize_t size = fgetxattr(from, name, wanted, XATTR_SIZE_MAX);
	struct statvfs usage;

	if (size < 0)
		return fail_errno(err, "read the attribute %s", name);
	if (copy->map_attribute)
		size = (ssize_t)copy->map_attribute(copy->context, name, wanted, (size_t)size);
	if (fgetxattr(to, name, present, XATTR_SIZE_MAX) == size &&
	    memcmp(wanted, present, (size_t)size) == 0)
		return 0;
	if (fsetxattr(to, name, wanted, (size_t)size, 0) == 0 || errno == ENOTSUP)
		return 0;

	/* ext4 says that it is full when one file's attributes outgrow a block. */
	if (errno == ENOSPC && fstatvfs(to, &usage) == 0)
		errno = usage.f_bavail > XATTR_SIZE_MAX / usage.f_frsize &&
					(usage.f_favail || !usage.f_files)
				? E2BIG
				: ENOSPC;
	if (copy->style != COPY_LAYER || (errno != E2BIG && errno != ERANGE))
		return fail_errno(err, "set the attribute %s", name);
	log_warning("a file's attribute %s is too large for the disk, and was left out", name);
	return 0;
}

/* A source that cannot hold an attribute, as tmpfs before Linux 6.6, has not lost it either. */
static bool can_hold(int fd, const char *name)
{
	return fgetxattr(fd, name, NULL, 0) >= 0 || errno != ENOTSUP;
}

int attributes_mirror_extended(const struct copy *copy, int from, int to, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings wanted = {0};
	struct strings present = {0};

	if (list_extended(&arena, copy, from, &wanted, err) < 0 ||
	    list_extended(&arena, copy, to, &present, err) < 0)
		return -1;

	/* SELinux labels every file, and lets nobody take a label away. */
	FOR_EACH(name, &present)
		if (!strings_contain(&wanted, *name) && !text_equal(*name, "security.selinux") &&
		    can_hold(from, *name) && fremovexattr(to, *name) < 0)
			return fail_errno(err, "remove the attribute %s", *name);

	/* An overlay's own come first, while there is room. */
	FOR_EACH(name, &wanted)
		if (is_overlays(*name) && mirror_one(copy, from, to, *name, err) < 0)
			return -1;
	FOR_EACH(name, &wanted)
		if (!is_overlays(*name) && mirror_one(copy, from, to, *name, err) < 0)
			return -1;
	return 0;
}
