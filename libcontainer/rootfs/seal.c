/* The last changes to the tree: what is hidden, and what becomes read-only. */
#include <sys/stat.h>

#include "base/fd.h"
#include "base/inroot.h"
#include "base/path.h"
#include "rootfs/job_layers.h"
#include "rootfs/parts.h"

static const struct mount_flags read_only = {.set = MS_RDONLY};

static bool is_missing(void)
{
	return errno == ENOENT || errno == ENOTDIR;
}

static int open_path(const struct rootfs *rootfs, const char *path)
{
	const char *clean = path_absolute(rootfs->arena, "/", path);

	for (int i = ANCHOR_PROC; i <= ANCHOR_SYS; i++) {
		const char *rest = path_below(clean, anchor_paths[i]);

		if (rest && *rest && rootfs->anchors[i] >= 0)
			return inroot_open(rootfs->anchors[i], rest, O_PATH);
	}
	return inroot_open(rootfs->root, path, O_PATH);
}

static int protect(struct rootfs *rootfs, const char *path)
{
	AUTO_CLOSE int point = -1;
	AUTO_CLOSE int tree = -1;

	if (text_equal(path, "/"))
		return mountfd_set_flags(rootfs->root, REACH_TOP, read_only);
	point = open_path(rootfs, path);
	if (point < 0)
		return is_missing() ? 0 : -1;
	tree = mountfd_clone(point, REACH_ALL);
	if (tree < 0 || mountfd_set_flags(tree, REACH_TOP, read_only) < 0)
		return -1;
	return mountfd_attach(tree, point);
}

/* What masks are cloned from: the first of each kind, which is read-only. */
struct covers {
	int directory;
	int file;
};

static int make_cover(struct rootfs *rootfs, bool directory, struct error *err)
{
	const struct filesystem empty = {
		.type = "tmpfs",
		.source = "tmpfs",
		.flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC,
		.label = rootfs->plan->label,
	};
	AUTO_CLOSE int tree = -1;

	if (directory)
		return mountfd_make(&empty, err);

	/* Read-only, so that no container can change the owner or mode of the host's node. */
	tree = mountfd_clone(rootfs->null_device, REACH_TOP);
	if (tree < 0 || mountfd_set_propagation(tree, MS_PRIVATE) < 0 ||
	    mountfd_set_flags(tree, REACH_TOP, read_only) < 0)
		return fail_errno(err, "clone /dev/null");
	return fd_take(&tree);
}

static int mask(struct rootfs *rootfs, const char *path, struct covers *covers, struct error *err)
{
	AUTO_CLOSE int point = open_path(rootfs, path);
	AUTO_CLOSE int tree = -1;
	struct stat status;
	int *first;

	if (point < 0 && is_missing())
		return 0;
	if (point < 0 || fstat(point, &status) < 0)
		return fail_errno(err, "open");
	first = S_ISDIR(status.st_mode) ? &covers->directory : &covers->file;
	if (*first >= 0)
		tree = mountfd_clone(*first, REACH_TOP);
	else if ((tree = make_cover(rootfs, S_ISDIR(status.st_mode), err)) < 0)
		return -1;
	if (tree < 0 || mountfd_attach(tree, point) < 0)
		return fail_errno(err, "mount");
	if (*first < 0)
		*first = fd_take(&tree);
	return 0;
}

int rootfs_seal(struct rootfs *rootfs, struct error *err)
{
	const struct spec *spec = rootfs->plan->spec;
	struct covers covers = {-1, -1};

	FOR_EACH(tree, &rootfs->read_only)
		if (mountfd_set_flags(*tree, REACH_TOP, read_only) < 0)
			return fail_errno(err, "make a tmpfs read-only");
	if (rootfs_is_read_only(rootfs->plan) &&
	    (!spec->root.is_jobs || root_is_workspaces(&spec->root)) && protect(rootfs, "/") < 0)
		return fail_errno(err, "make the root read-only");
	FOR_EACH(path, &spec->platform.readonly_paths)
		if (protect(rootfs, *path) < 0)
			return fail_errno(err, "linux.readonlyPaths: \"%s\"", *path);
	FOR_EACH(path, &spec->platform.masked_paths)
		if (mask(rootfs, *path, &covers, err) < 0)
			return fail_context(err, "linux.maskedPaths: \"%s\"", *path);
	return 0;
}
