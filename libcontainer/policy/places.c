#include "policy/places.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"

bool is_unreachable(int code)
{
	return code == ENOENT || code == ENOTDIR || code == EACCES || code == ELOOP;
}

static int compare_ids(const void *a, const void *b)
{
	uint64_t first = (*(const struct mount_entry *const *)a)->id;
	uint64_t second = (*(const struct mount_entry *const *)b)->id;

	return (first > second) - (first < second);
}

int locator_open(struct arena *arena, struct host *host, struct locator *locator, struct error *err)
{
	const struct mount_table *mounts = host_mounts(host, err);
	const struct mount_entry **by_id;

	if (!mounts)
		return -1;
	by_id = arena_array(arena, mounts->count + 1, sizeof(*by_id));
	for (size_t i = 0; i < mounts->count; i++)
		by_id[i] = &mounts->items[i];
	qsort(by_id, mounts->count, sizeof(*by_id), compare_ids);
	*locator = (struct locator){arena, mounts, by_id,
				    open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC)};
	return locator->descriptors < 0 ? fail_errno(err, "open /proc/self/fd") : 0;
}

void locator_close(struct locator *locator)
{
	fd_close(&locator->descriptors);
}

struct place place_on_mount(struct arena *arena, const char *path, const struct mount_entry *mount)
{
	const char *rest = mount ? path_below(path, mount->point) : NULL;

	if (!rest)
		return (struct place){path};
	return (struct place){path, mount, path_absolute(arena, mount->root, rest)};
}

static struct place locate(const struct locator *locator, const char *path, uint64_t mount_id)
{
	const struct mount_entry *key = &(struct mount_entry){.id = mount_id};
	const struct mount_entry **found = bsearch(&key, locator->by_id, locator->mounts->count,
						   sizeof(*locator->by_id), compare_ids);

	return place_on_mount(locator->arena, path, found ? *found : NULL);
}

int place_describe(const struct locator *locator, int fd, struct place *place, struct statx *status,
		   struct error *err)
{
	const unsigned wanted = STATX_TYPE | STATX_UID | STATX_INO | STATX_NLINK | STATX_MNT_ID;
	char name[sizeof("2147483647")];
	char path[PATH_MAX];
	ssize_t length;

	if (statx(fd, "", AT_EMPTY_PATH, wanted, status) < 0)
		return fail_errno(err, "stat");
	snprintf(name, sizeof(name), "%d", fd);
	length = readlinkat(locator->descriptors, name, path, sizeof(path));
	if (length < 0)
		return fail_errno(err, "find its path");
	if (length == sizeof(path))
		return fail_code(err, ENAMETOOLONG, "its path is too long");
	*place = locate(locator, arena_copy(locator->arena, path, (size_t)length),
			status->stx_mnt_id);
	return 0;
}

int place_find(const struct locator *locator, const char *path, struct place *place,
	       struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
	struct statx status;

	if (fd < 0)
		return is_unreachable(errno) ? 0 : fail_errno(err, "open %s", path);
	if (place_describe(locator, fd, place, &status, err) < 0)
		return fail_context(err, "%s", path);
	return 1;
}

int place_foresee(const struct locator *locator, const char *path, struct place *place,
		  struct error *err)
{
	const char *ancestor = path;
	int found;

	while (!(found = place_find(locator, ancestor, place, err)) && strlen(ancestor) > 1)
		ancestor = path_parent(locator->arena, ancestor);
	if (found <= 0)
		return found < 0 ? -1 : fail(err, "%s leads nowhere", path);
	path = text_after(path, ancestor) ?: path;
	*place = locate(locator, path_absolute(locator->arena, place->path, path + (*path == '/')),
			place->mount ? place->mount->id : 0);
	return 0;
}

struct place place_of_mount(const struct mount_entry *mount)
{
	return (struct place){mount->point, mount, mount->root};
}

const char *mount_upper_layer(struct arena *arena, const struct mount_entry *mount)
{
	static const char key[] = ",upperdir=";
	const char *path =
		text_equal(mount->type, "overlay") ? strstr(mount->super_options, key) : NULL;

	if (!path)
		return NULL;
	path += strlen(key);
	return mount_table_unescape(arena_copy(arena, path, strcspn(path, ",")));
}

int judged_source_open(const struct mount *mount, struct error *err)
{
	AUTO_CLOSE int fd = open(mount->source, O_PATH | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(err, "open %s", mount->source);
	if (status.st_dev != mount->judged.device || status.st_ino != mount->judged.inode)
		return fail_code(err, ESTALE, "%s was replaced after it was judged", mount->source);
	return fd_take(&fd);
}
