#include "checkpoint/saved_files.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "copy/data.h"
#include "launch/file_ids.h"
#include "layer/beneath.h"
#include "policy/engine_rootfs.h"

#define FILES_DIRECTORY "redoubt-files"

/* One mount on its way into the image, or out of it. */
struct passage {
	struct arena *arena;
	struct id_maps maps; /* from the source's ids to the destination's */
	int from, to;
	int base; /* when storing: what lies under an overlay, or -1 */
	struct text same;
	struct strings sorted_same; /* when loading */
	struct saved_mount count;
};

static void passage_close(struct passage *passage)
{
	fd_close(&passage->from);
	fd_close(&passage->to);
	fd_close(&passage->base);
}

#define AUTO_PASSAGE __attribute__((cleanup(passage_close)))

static const char *copy_name(struct arena *arena, size_t index)
{
	return arena_printf(arena, FILES_DIRECTORY "/%zu", index);
}

static const char *list_name(struct arena *arena, size_t index)
{
	return arena_printf(arena, FILES_DIRECTORY "-%zu.same", index);
}

/* False for a mount, and for a path that is too long for the kernel. "" is `top` itself. */
static bool look(int top, const char *path, struct stat *status)
{
	AUTO_CLOSE int fd = -1;

	if (top < 0 || !*path)
		return top >= 0 && fstat(top, status) == 0;
	fd = open_resolving(top, path, O_PATH | O_NOFOLLOW, 0,
			    RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
	return fd >= 0 && fstat(fd, status) == 0;
}

/*
 * An overlay shows the image's own change time until it copies a file up, and it copies up every
 * directory above that file too. So a directory with that time holds nothing new. The high bits
 * of an inode's number are the overlay's own.
 */
static bool is_still_the_images(const struct passage *passage, const char *path,
				const struct stat *status)
{
	struct stat original;

	return look(passage->base, path, &original) && original.st_mode == status->st_mode &&
	       original.st_size == status->st_size &&
	       (uint32_t)original.st_ino == (uint32_t)status->st_ino &&
	       original.st_ctim.tv_sec == status->st_ctim.tv_sec &&
	       original.st_ctim.tv_nsec == status->st_ctim.tv_nsec;
}

/* Only what every archiver keeps is counted, since engines carry an image in a tar file. */
static void count(struct passage *passage, const struct stat *status)
{
	if (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode))
		passage->count.entries++;
	if (S_ISREG(status->st_mode))
		passage->count.bytes += (uint64_t)status->st_size;
}

static struct owner map_owner(void *context, struct owner owner)
{
	return id_maps_apply(&((struct passage *)context)->maps, owner);
}

static size_t map_attribute(void *context, const char *name, void *value, size_t size)
{
	return id_maps_apply_to_attribute(&((struct passage *)context)->maps, name, value, size);
}

static bool always(void *context, const char *path, const struct stat *source)
{
	(void)context, (void)path, (void)source;
	return true;
}

static int mirror(struct passage *passage, bool (*skip)(void *, const char *), struct error *err)
{
	struct copy copy = {
		COPY_MIRROR,	       .skips_mounts = true,   .skip = skip,
		.has_changed = always, .map_owner = map_owner, .map_attribute = map_attribute,
		.context = passage};

	return copy_contents(&copy, passage->from, passage->to, err);
}

/* A file that is a mount cannot be replaced, only written. */
static int write_over(struct passage *passage, struct error *err)
{
	struct stat status;
	struct owner owner;

	if (fstat(passage->from, &status) < 0)
		return fail_errno(err, "stat");
	count(passage, &status);
	owner = map_owner(passage, (struct owner){status.st_uid, status.st_gid});
	if (data_copy(&(struct copy){0}, passage->from, &status, passage->to, err) < 0)
		return -1;
	if (fchown(passage->to, owner.uid, owner.gid) < 0 ||
	    fchmod(passage->to, status.st_mode & 07777) < 0 ||
	    futimens(passage->to, (struct timespec[]){status.st_atim, status.st_mtim}) < 0)
		return fail_errno(err, "set its owner, mode and times");
	return 0;
}

/* The rootfs as the engine made it, beneath any view of the container's files that lies on it. */
static int open_rootfs(const struct subject *subject, struct error *err)
{
	AUTO_CLOSE int top = open(subject->spec->root.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	const struct mount_table *table = host_mounts(subject->host, err);
	const struct mount_entry *mount;
	struct statx status;

	if (!table)
		return -1;
	if (top < 0 ||
	    statx(top, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) < 0)
		return fail_errno(err, "open the rootfs %s", subject->spec->root.path);
	mount = mount_table_find(table, status.stx_mnt_id);
	if (mount && text_equal(mount->source, VIEW_SOURCE)) {
		const char *point = mount->point;

		while (mount && text_equal(mount->source, VIEW_SOURCE))
			mount = mount_table_find(table, mount->parent_id);
		return beneath_open(&(struct covered_root){point, mount ? mount->device : 0}, err);
	}
	return fd_take(&top);
}

static bool skip_unchanged(void *context, const char *path)
{
	struct passage *passage = context;
	struct stat status;

	if (strcmp(path, ".") == 0 || !look(passage->from, path, &status))
		return false;
	if (!is_still_the_images(passage, path, &status)) {
		count(passage, &status);
		return false;
	}
	text_add_bytes(&passage->same, path, strlen(path) + 1);
	return true;
}

static int store_directory(struct passage *passage, int image, size_t index, struct error *err)
{
	const char *name = copy_name(passage->arena, index);

	if (mkdirat(image, name, 0700) < 0 ||
	    (passage->to = openat(image, name, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		return fail_errno(err, "make %s", name);
	if (mirror(passage, skip_unchanged, err) < 0)
		return -1;
	return file_replace(image, list_name(passage->arena, index), text_string(&passage->same),
			    passage->same.length, 0600, err);
}

static int store_file(struct passage *passage, int image, size_t index, struct error *err)
{
	const char *name = copy_name(passage->arena, index);

	passage->to = openat(image, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return passage->to < 0 ? fail_errno(err, "make %s", name) : write_over(passage, err);
}

static int store_mount(const struct subject *subject, const struct mount_role *role, int rootfs,
		       int image, struct saved_mounts *saved, struct error *err)
{
	struct arena *arena = subject->arena;
	AUTO_PASSAGE struct passage passage = {arena,
					       id_maps_invert(arena, &subject->maps),
					       -1,
					       -1,
					       -1,
					       .same.arena = arena,
					       .count.point = role->point};
	struct stat status;

	if (role->base_in_rootfs)
		passage.base =
			open_resolving(rootfs, arena_printf(arena, "/%s", role->base_in_rootfs),
				       O_PATH, 0, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
	else if (role->base_on_host)
		passage.base = open(role->base_on_host, O_PATH | O_CLOEXEC);
	passage.from = mount_roles_open(subject, role->point, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (passage.from < 0 || fstat(passage.from, &status) < 0)
		return fail_errno(err, "open");

	/* Such as /etc/hosts, which the engine writes anew for the restored container. */
	if (!role->is_directory && is_still_the_images(&passage, "", &status))
		return 0;
	if ((role->is_directory ? store_directory : store_file)(&passage, image, saved->count,
								err) < 0)
		return -1;
	*list_add(arena, saved) = passage.count;
	return 0;
}

int saved_files_store(const struct subject *subject, const struct mount_roles *roles, int image,
		      struct saved_mounts *saved, struct error *err)
{
	AUTO_CLOSE int rootfs = -1;

	if (copy_remove(image, FILES_DIRECTORY, err) < 0)
		return fail_context(err, "remove " FILES_DIRECTORY);
	FOR_EACH(role, roles) {
		if (!role->is_saved)
			continue;

		/* It is closed to the host's users, since there may be set-uid files in it. */
		if (!saved->count && mkdirat(image, FILES_DIRECTORY, 0700) < 0 && errno != EEXIST)
			return fail_errno(err, "mkdir " FILES_DIRECTORY);
		if (role->base_in_rootfs && rootfs < 0 && (rootfs = open_rootfs(subject, err)) < 0)
			return -1;
		if (store_mount(subject, role, rootfs, image, saved, err) < 0)
			return fail_context(err, "save the files of %s", role->point);
	}
	return 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Devices are never copied, so those that the config gives must not be mirrored away. */
static bool skip_given(void *context, const char *path)
{
	struct passage *passage = context;
	const struct strings *same = &passage->sorted_same;
	struct stat status;

	if (strcmp(path, ".") == 0)
		return false;
	if (same->count && bsearch(&path, same->items, same->count, sizeof(path), compare_paths))
		return true;
	if (look(passage->from, path, &status)) {
		count(passage, &status);
		return false;
	}
	return look(passage->to, path, &status) &&
	       (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode));
}

static int load_directory(struct passage *passage, int image, size_t index, struct error *err)
{
	struct strings *paths = &passage->sorted_same;
	const struct text *same = &passage->same;

	if (file_read(image, list_name(passage->arena, index), GIB, &passage->same, err) < 0)
		return -1;
	for (size_t at = 0; at < same->length; at += strlen(same->data + at) + 1)
		strings_add(passage->arena, paths, same->data + at);
	if (paths->count)
		qsort(paths->items, paths->count, sizeof(*paths->items), compare_paths);
	return mirror(passage, skip_given, err);
}

static int load_mount(const struct subject *subject, const struct mount_role *role, int image,
		      const struct saved_mounts *saved, size_t index, struct error *err)
{
	struct arena *arena = subject->arena;
	AUTO_PASSAGE struct passage passage = {arena, subject->maps,	  -1, -1,
					       -1,    .same.arena = arena};
	const struct saved_mount *wanted = &saved->items[index];

	passage.from = openat(image, copy_name(arena, index), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	if (passage.from < 0)
		return fail_errno(err, "the image is cut short: %s", copy_name(arena, index));
	passage.to = mount_roles_open(subject, role->point,
				      role->is_directory ? O_PATH : O_WRONLY | O_TRUNC);
	if (passage.to < 0)
		return fail_errno(err, "open");
	if ((role->is_directory ? load_directory(&passage, image, index, err)
				: write_over(&passage, err)) < 0)
		return -1;
	if (passage.count.entries != wanted->entries || passage.count.bytes != wanted->bytes)
		return fail(err, "the image is cut short or changed: %s is not as it was saved",
			    copy_name(arena, index));
	return 0;
}

static const struct mount_role *role_at(const struct mount_roles *roles, const char *point)
{
	FOR_EACH(role, roles)
		if (role->is_saved && text_equal(role->point, point))
			return role;
	return NULL;
}

int saved_files_load(const struct subject *subject, const struct mount_roles *roles, int image,
		     const struct saved_mounts *saved, struct error *err)
{
	struct owner root = id_maps_apply(&subject->maps, (struct owner){0, 0});

	/* A file system that was made in a user namespace takes no file of the host's root. */
	if (file_ids_set(root.uid, root.gid, err) < 0)
		return -1;
	for (size_t i = 0; i < saved->count; i++) {
		const char *point = saved->items[i].point;
		const struct mount_role *role = role_at(roles, point);

		/* What is there instead may be a volume, which must not be written over. */
		if (!role)
			return fail(err,
				    "the image has the files of %s, where this config has neither "
				    "scratch space nor a tmpfs",
				    point);
		if (load_mount(subject, role, image, saved, i, err) < 0)
			return fail_context(err, "bring back the files of %s", point);
	}
	return file_ids_set(subject->host->uid, subject->host->gid, err);
}
