#include "rootfs/job_root.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/inroot.h"
#include "base/number.h"
#include "base/path.h"
#include "copy/copy.h"
#include "rootfs/mountfd.h"
#include "rootfs/overlay.h"

/* What an image has in a scratch directory is copied if it takes no more than this share. */
enum { COPIED_SHARE = 16 };

static bool is_read_only(const struct rootfs *rootfs)
{
	return rootfs->plan->hardening->rootfs == ROOTFS_READ_ONLY;
}

/* Makes a directory of the stage like `model`. One that is not writable is not its owner's either.
 */
static int make_like(const struct rootfs *rootfs, const char *path, int model, bool writable)
{
	AUTO_CLOSE int made = overlay_make_like(rootfs, path, model);
	struct stat status;

	if (made < 0 ||
	    (!writable && (fstat(made, &status) < 0 ||
			   fchmodat(rootfs->stage, path, status.st_mode & 0555, 0) < 0)))
		return -1;
	return fd_take(&made);
}

static int bind_entry(struct rootfs *rootfs, int entry, int point, bool writable)
{
	AUTO_CLOSE int tree = point < 0 ? -1 : mountfd_clone(entry, REACH_TOP);

	if (tree < 0 || mountfd_attach(tree, point) < 0)
		return -1;
	if (!writable)
		*list_add(rootfs->arena, &rootfs->read_only) = fd_take(&tree);
	return 0;
}

static bool is_one_too_many(void *left, const char *path)
{
	(void)path;
	return --*(int64_t *)left < 0;
}

/* A copy that takes too many bytes or files is taken back, or it would keep that room. */
static bool copy_if_small(const struct rootfs *rootfs, int from, int to,
			  const struct strings *names)
{
	const uint64_t share = rootfs->plan->hardening->scratch_bytes / COPIED_SHARE;
	int64_t files_left = (int64_t)(share / SCRATCH_BYTES_PER_INODE);
	struct copy copy = {COPY_EXACT, .byte_limit = share, .skip = is_one_too_many,
			    .context = &files_left};
	struct error ignored;

	if (names->count > (size_t)files_left)
		return false;
	if (copy_contents(&copy, from, to, &ignored) == 0 && files_left >= 0)
		return true;
	FOR_EACH(name, names)
		copy_remove(to, *name, &ignored);
	return false;
}

static int show_directory(struct rootfs *rootfs, int entry, const char *name)
{
	const struct hardening *hardening = rootfs->plan->hardening;
	bool is_scratch = strings_contain(&hardening->scratch_paths,
					  arena_printf(rootfs->arena, "/%s", name));
	bool writable = is_scratch || !is_read_only(rootfs);
	AUTO_CLOSE int made =
		make_like(rootfs, arena_printf(rootfs->arena, "root/%s", name), entry, writable);
	AUTO_CLOSE int point = made < 0 ? -1 : openat(rootfs->root, name, O_PATH | O_CLOEXEC);
	struct strings names;
	struct error unbound;

	if (point < 0)
		return -1;
	if (directory_list(rootfs->arena, entry, ".", &names, &unbound) == 0 &&
	    (!names.count || (is_scratch && copy_if_small(rootfs, entry, point, &names))))
		return 0;
	return bind_entry(rootfs, entry, point, writable);
}

static int show_entry(struct rootfs *rootfs, int image, const char *name)
{
	AUTO_CLOSE int entry = openat(image, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int point = -1;
	struct stat status;
	const char *target;

	if (entry < 0 || fstat(entry, &status) < 0)
		return -1;
	if (S_ISDIR(status.st_mode))
		return show_directory(rootfs, entry, name);
	if (S_ISLNK(status.st_mode)) {
		target = link_read(rootfs->arena, image, name);
		return target ? symlinkat(target, rootfs->root, name) : -1;
	}
	point = openat(rootfs->root, name, O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
	return bind_entry(rootfs, entry, point, !is_read_only(rootfs));
}

int job_root_mount(struct rootfs *rootfs, struct error *err)
{
	AUTO_CLOSE int image = fd_take(&rootfs->root);
	AUTO_CLOSE int top = make_like(rootfs, "root", image, !is_read_only(rootfs));
	struct strings names;

	rootfs->root = top < 0 ? -1 : mountfd_clone(top, REACH_TOP);
	if (rootfs->root < 0 || mountfd_attach(rootfs->root, image) < 0)
		return fail_errno(err, "mount the job's root");
	if (directory_list(rootfs->arena, image, ".", &names, err) < 0)
		return -1;
	FOR_EACH(name, &names)
		if (show_entry(rootfs, image, *name) < 0)
			return fail_errno(err, "put /%s into the job's root", *name);
	FOR_EACH(path, &rootfs->plan->hardening->scratch_paths)
		if (mkdirat(rootfs->root, *path + 1, strcmp(*path, "/tmp") == 0 ? 01777 : 0755) <
			    0 &&
		    errno != EEXIST)
			return fail_errno(err, "make the job's %s", *path);
	return 0;
}

static int make_overlay(struct rootfs *rootfs, int lower, struct error *err)
{
	struct overlay_order order = {.options = rootfs->in_user_namespace ? ",userxattr" : "",
				      .writes_stage = true,
				      .upper = -1};
	struct statvfs status;
	int overlay;

	if (fstatvfs(lower, &status) < 0 ||
	    (*list_add(rootfs->arena, &order.lower) = mountfd_clone(lower, REACH_TOP)) < 0)
		return fail_errno(err, "clone");
	order.flags = MS_NOSUID | MS_NODEV | (status.f_flag & ST_NOEXEC ? MS_NOEXEC : 0);
	overlay = overlay_mount(rootfs, &order, "/", err);
	fd_close(&order.upper);
	return overlay;
}

/* An overlay shows none of the mounts on its layers. */
static int move_submounts(struct rootfs *rootfs, int lower, int overlay, struct error *err)
{
	struct arena *arena = rootfs->arena;
	const char *top =
		link_read(arena, AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", lower));
	struct text text = {.arena = arena};
	struct mount_table table;
	struct statx status;

	if (!top || statx(lower, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) < 0)
		return fail_errno(err, "stat");
	if (file_read(AT_FDCWD, "/proc/self/mountinfo", GIB, &text, err) < 0 ||
	    mount_table_parse(arena, text.data, &table, err) < 0)
		return -1;
	FOR_EACH(entry, &table) {
		const char *rest = entry->parent_id == status.stx_mnt_id
					   ? path_below(entry->point, top)
					   : NULL;
		AUTO_CLOSE int tree = -1;
		AUTO_CLOSE int point = -1;

		if (!rest || !*rest)
			continue;
		tree = inroot_open(lower, rest, O_PATH);
		point = tree < 0 ? -1 : inroot_open(overlay, rest, O_PATH);
		if (point < 0 || mountfd_attach(tree, point) < 0)
			return fail_errno(err, "move the mount on %s", rest);
	}
	return 0;
}

int job_root_make_room(struct rootfs *rootfs, const char *path, struct error *err)
{
	AUTO_CLOSE int lower = -1;
	AUTO_CLOSE int overlay = -1;

	do {
		path = path_parent(rootfs->arena, path);
		lower = inroot_open(rootfs->root, path, O_PATH | O_DIRECTORY);
	} while (lower < 0 && errno == ENOENT);
	if (lower < 0)
		return fail_errno(err, "open %s", path);
	overlay = make_overlay(rootfs, lower, err);
	if (overlay >= 0 && mountfd_attach(overlay, lower) < 0)
		return fail_errno(err, "make room in the read-only %s", path);
	if (overlay < 0 || move_submounts(rootfs, lower, overlay, err) < 0)
		return fail_context(err, "make room in the read-only %s", path);
	*list_add(rootfs->arena, &rootfs->read_only) = fd_take(&overlay);
	return 0;
}
