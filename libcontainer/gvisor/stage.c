#include "gvisor/stage.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/path.h"

bool stage_may_bind_over(const char *path)
{
	static const char *const paths[] = {
		"/dev/console", "/dev/full",   "/dev/mqueue",	 "/dev/null",
		"/dev/ptmx",	"/dev/random", "/dev/tty",	 "/dev/zero",
		"/dev/urandom", "/sys",	       "/sys/fs/cgroup",
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (text_equal(path, paths[i]))
			return true;
	return false;
}

bool stage_guest_provides(const char *path)
{
	return path_below(path, "/proc") || path_below(path, "/sys") || path_below(path, STAGE) ||
	       path_below(path, "/dev/pts") || text_equal(path, "/dev") ||
	       stage_may_bind_over(path);
}

/* A mask over a file is the null device, which the gofer finds there and does not open. */
static bool is_served(const struct mount_entry *entry)
{
	struct statx top;

	return !text_equal(entry->point, "/") && !stage_guest_provides(entry->point) &&
	       statx(AT_FDCWD, entry->point, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_MNT_ID,
		     &top) == 0 &&
	       top.stx_mnt_id == entry->id && (S_ISDIR(top.stx_mode) || S_ISREG(top.stx_mode));
}

static int compare_destinations(const void *left, const void *right)
{
	const struct served_mount *a = left, *b = right;

	return strcmp(a->destination, b->destination);
}

static int add_mount(struct arena *arena, const char *point, struct served_mounts *mounts,
		     struct error *err)
{
	struct statvfs status;

	if (statvfs(point, &status) < 0)
		return fail_errno(err, "examine the mount %s", point);
	*list_add(arena, mounts) = (struct served_mount){
		.source = path_below(point, "/dev") ? point
						    : arena_printf(arena, STAGE_IMAGE "%s", point),
		.destination = point,
		.read_only = status.f_flag & ST_RDONLY,
		.no_exec = status.f_flag & ST_NOEXEC,
	};
	return 0;
}

/* Where the image's /dev is a link, the stage lies at a path that the gofer would serve. */
static int check_stage_is_hidden(const struct mount_table *table, struct error *err)
{
	FOR_EACH(entry, table)
		if (text_equal(entry->point, STAGE))
			return 0;
	return fail_code(err, EPERM, "the image's /dev must be a directory, and not a link");
}

int stage_list_mounts(struct arena *arena, struct served_mounts *mounts, struct error *err)
{
	struct text text = {.arena = arena};
	struct mount_table table = {0};
	struct statvfs root;

	if (file_read(AT_FDCWD, "/proc/self/mountinfo", 64 * MIB, &text, err) < 0 ||
	    mount_table_parse(arena, text.data, &table, err) < 0 ||
	    check_stage_is_hidden(&table, err) < 0)
		return -1;
	if (statvfs("/", &root) < 0)
		return fail_errno(err, "examine the root");
	*mounts = (struct served_mounts){.root_is_read_only = root.f_flag & ST_RDONLY};
	FOR_EACH(entry, &table)
		if (is_served(entry) && add_mount(arena, entry->point, mounts, err) < 0)
			return -1;
	if (mounts->count)
		qsort(mounts->items, mounts->count, sizeof(*mounts->items), compare_destinations);
	return 0;
}

static int bind_tree(const char *source, const char *place, struct error *err)
{
	if (mkdir(place, 0755) < 0 || mount(source, place, NULL, MS_BIND | MS_REC, NULL) < 0)
		return fail_errno(err, "bind %s on the stage", source);
	return 0;
}

/* The gofer makes mount points in /dev. Only an image that mounts nothing there can lack /sys. */
static int cover(const char *place, struct error *err)
{
	struct stat status;

	if (lstat(place, &status) < 0 ? errno == ENOENT : !S_ISDIR(status.st_mode))
		return 0;
	if (mount("tmpfs", place, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, "size=64k,mode=755") <
	    0)
		return fail_errno(err, "cover %s", place);
	return 0;
}

/* The mounts that come from the container's namespace are locked, so the root must be a new one. */
int stage_enter(struct error *err)
{
	if (unshare(CLONE_NEWNS) < 0)
		return fail_errno(err, "make a mount namespace");
	if (mount(STAGE, STAGE, NULL, MS_BIND, NULL) < 0 ||
	    mount(NULL, STAGE, NULL, MS_UNBINDABLE, NULL) < 0 || chdir(STAGE) < 0 ||
	    mkdir("tmp", 0755) < 0)
		return fail_errno(err, "mount the stage");
	if (bind_tree("/", "." STAGE_IMAGE, err) < 0 || bind_tree("/proc", "proc", err) < 0 ||
	    bind_tree("/dev", "dev", err) < 0 || cover("." STAGE_IMAGE "/proc", err) < 0 ||
	    cover("." STAGE_IMAGE "/sys", err) < 0 || cover("." STAGE_IMAGE "/dev", err) < 0)
		return -1;
	if (syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0)
		return fail_errno(err, "enter the stage");
	return 0;
}
