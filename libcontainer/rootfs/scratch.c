/*
 * One overlay gives a policy its scratch space. Its upper layer is a tmpfs with the cap, so
 * scratch directories start with the image's files, and the image itself is never written, not
 * even for mount points. The root is a read-only mount of it, and scratch paths are writable ones.
 */
#include <inttypes.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/number.h"
#include "layer/lasting.h"
#include "rootfs/job_layers.h"
#include "rootfs/overlay.h"
#include "rootfs/parts.h"

enum {
	SPARE_INODES = 64,   /* for the stage's own directories */
	DELETION_INODES = 3, /* that an overlay needs for a moment, to remove a directory */
	RUN_SHARE = 16,	     /* of the cap is /run's alone: full logs must not stop a pid file */
	RESTART_SHARE = 64,  /* is held back, so that a container that filled the rest can start */
	COPIED_SHARE = 4,    /* is the most that a directory may take when it must be copied */
};

static uint64_t run_bytes(const struct rootfs_plan *plan)
{
	const struct hardening *hardening = plan->hardening;
	uint64_t bytes = hardening->scratch_bytes / RUN_SHARE;

	if (hardening->rootfs != ROOTFS_READ_ONLY ||
	    !strings_contain(&hardening->scratch_paths, "/run"))
		return 0;
	return bytes - bytes % (uint64_t)getpagesize();
}

static uint64_t most_bytes(const struct rootfs_plan *plan)
{
	return plan->hardening->scratch_bytes - run_bytes(plan);
}

static uint64_t restart_bytes(const struct rootfs_plan *plan)
{
	return rootfs_keeps_scratch(plan) ? plan->hardening->scratch_bytes / RESTART_SHARE : 0;
}

static uint64_t own_inodes(const struct rootfs *rootfs)
{
	return SPARE_INODES + rootfs->base.lower.count + rootfs->plan->steps.count +
	       rootfs->plan->hardening->scratch_paths.count;
}

/* To a tmpfs, a size of 0 means no limit. */
static const char *limits(struct arena *arena, uint64_t bytes, uint64_t inodes)
{
	return arena_printf(arena, "size=%" PRIu64 ",nr_inodes=%" PRIu64, MAX(bytes, 1),
			    MAX(inodes, 1));
}

static uint64_t inodes_for(const struct rootfs *rootfs, uint64_t bytes)
{
	return bytes / SCRATCH_BYTES_PER_INODE + own_inodes(rootfs);
}

/* In a user namespace an overlay needs them to remove a directory of the image (Linux 6.6). */
static bool lacks_user_attributes(const struct rootfs *rootfs)
{
	AUTO_CLOSE int top = rootfs->in_user_namespace ? openat(rootfs->stage, ".",
								O_RDONLY | O_DIRECTORY | O_CLOEXEC)
						       : -1;

	return top >= 0 && (host_pretends_to_lack("tmpfs-xattr") ||
			    (fgetxattr(top, "user.any", NULL, 0) < 0 && errno == ENOTSUP));
}

/*
 * xino gives all files one device. A renamed directory points into the lower layers, so those must
 * not be what scratch space is saved into. metacopy spares a chown the copy of the data, which
 * saving would then make outside the cap; but layers that were written with it need it to be read.
 */
static const char *choose_format(const struct rootfs *rootfs)
{
	const struct rootfs_plan *plan = rootfs->plan;

	if (rootfs->in_user_namespace)
		return ",xino=on,userxattr";
	if (rootfs_keeps_scratch(plan) && !plan->uses_snapshot)
		return ",xino=on,redirect_dir=off,metacopy=off";
	if (rootfs_keeps_scratch(plan) && !strstr(plan->layer.overlay->format, ",metacopy=on"))
		return ",xino=on,redirect_dir=on,metacopy=off";
	return ",xino=on,redirect_dir=on,metacopy=on";
}

int scratch_make(struct rootfs *rootfs, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	struct overlay_order *order = &rootfs->base;

	/* Until scratch_settle(), what was full when it was saved has room to be mounted. */
	const uint64_t bytes =
		most_bytes(plan) - restart_bytes(plan) + (order->fill_upper ? 4 * MIB : 0);

	if (overlay_make_stage(rootfs, limits(rootfs->arena, bytes, inodes_for(rootfs, bytes)),
			       err) < 0)
		return -1;
	if (plan->hardening->rootfs == ROOTFS_EPHEMERAL && !plan->spec->root.is_jobs &&
	    lacks_user_attributes(rootfs))
		return fail_code(err, EPERM,
				 "the policy's \"rootfs\": \"ephemeral\" needs Linux 6.6 in a user "
				 "namespace (rootless, or --userns-remap); use the runtime "
				 "redoubt-persistent with --rm");
	if (root_is_workspaces(&plan->spec->root) && rootfs->base.lower.count > 1 &&
	    lacks_user_attributes(rootfs))
		return fail_code(
			err, EPERM,
			"without root, a workspace from an image or a snapshot needs Linux 6.6");
	order->options = choose_format(rootfs);
	order->flags = rootfs_scratch_flags(plan);
	order->writes_stage = true;

	/* A view that is a bind of this overlay is known by it. */
	if (rootfs_shows_engine(plan) && !rootfs->remap &&
	    !spec_namespace(plan->spec, CLONE_NEWUSER))
		order->source = VIEW_SOURCE;
	return overlay_mount(rootfs, order, rootfs->base_path, err);
}

/* 0 where the image has a file there, a useless link, or a parent that is not its root's. */
static int open_directory(struct rootfs *rootfs, const char *path, int *directory,
			  struct error *err)
{
	mode_t mode = text_ends_with(path, "/tmp") ? 01777 : 0755;

	*directory = mount_point_open(rootfs, path, S_IFDIR | mode, NULL, err);
	if (*directory >= 0)
		return 1;
	if (err->code == ENOTDIR || err->code == ELOOP || err->code == EACCES ||
	    err->code == EOVERFLOW)
		return 0;
	return fail_context(err, "scratch space on \"%s\"", path);
}

/* Covers the directory with a copy in `tree`. If the copy fails, it stays in the overlay. */
static int cover_with_copy(int tree, int directory, uint64_t most, struct error *err)
{
	struct copy copy = {COPY_MIRROR, .byte_limit = most};

	if (copy_contents(&copy, directory, tree, err) < 0)
		return err->code == ENOSPC || err->code == EFBIG || err->code == EACCES ? 0 : -1;
	return mountfd_attach(tree, directory) < 0 ? fail_errno(err, "attach") : 1;
}

static int set_run_apart(struct rootfs *rootfs, int directory, struct error *err)
{
	const struct rootfs_plan *plan = rootfs->plan;
	uint64_t bytes = run_bytes(plan);
	struct filesystem tmpfs = {.type = "tmpfs",
				   .source = "scratch",
				   .flags = rootfs_scratch_flags(plan),
				   .label = plan->label};
	AUTO_CLOSE int tree = -1;

	strings_add(rootfs->arena, &tmpfs.data,
		    limits(rootfs->arena, bytes, bytes / SCRATCH_BYTES_PER_INODE + SPARE_INODES));
	tree = mountfd_make(&tmpfs, err);
	return tree < 0 ? -1 : cover_with_copy(tree, directory, 0, err);
}

static int set_apart_in_stage(struct rootfs *rootfs, int directory, size_t index, struct error *err)
{
	const char *name = arena_printf(rootfs->arena, "scratch-%zu", index);
	AUTO_CLOSE int made = -1;
	AUTO_CLOSE int tree = -1;
	struct strings names;
	int covered;

	if (directory_list(rootfs->arena, directory, ".", &names, err) < 0 || !names.count)
		return 0;
	made = overlay_make_like(rootfs, name, directory);
	tree = made < 0 ? -1 : mountfd_clone(made, REACH_TOP);
	if (tree < 0)
		return fail_errno(err, "make a directory for it");
	covered = cover_with_copy(tree, directory,
				  rootfs->plan->hardening->scratch_bytes / COPIED_SHARE, err);
	return covered ? covered : copy_remove(rootfs->stage, name, err);
}

static int make_directories(struct rootfs *rootfs, struct strings *in_overlay, struct error *err)
{
	const struct strings *paths = &rootfs->plan->hardening->scratch_paths;
	bool avoids_overlay = !rootfs->plan->spec->root.layers && lacks_user_attributes(rootfs);

	for (size_t i = 0; i < paths->count; i++) {
		AUTO_CLOSE int directory = -1;
		int found = open_directory(rootfs, paths->items[i], &directory, err);
		int apart = 0;

		if (found > 0 && text_equal(paths->items[i], "/run") && run_bytes(rootfs->plan))
			apart = set_run_apart(rootfs, directory, err);
		else if (found > 0 && avoids_overlay)
			apart = set_apart_in_stage(rootfs, directory, i, err);
		if (found < 0 || apart < 0)
			return found < 0 ? -1
					 : fail_context(err, "scratch space on \"%s\"",
							paths->items[i]);
		if (found && !apart)
			strings_add(rootfs->arena, in_overlay, paths->items[i]);
	}
	return 0;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

struct fill {
	uint64_t bytes, inodes;
};

static int measure(const struct rootfs *rootfs, struct fill *used, struct error *err)
{
	struct statvfs status;

	if (fstatvfs(rootfs->stage, &status) < 0)
		return fail_errno(err, "measure scratch space");
	*used = (struct fill){(status.f_blocks - status.f_bfree) * status.f_frsize,
			      status.f_files - status.f_ffree};
	return 0;
}

static int resize(struct rootfs *rootfs, uint64_t bytes, uint64_t inodes, struct error *err)
{
	return mountfd_reconfigure(rootfs->stage, limits(rootfs->arena, bytes, inodes), err);
}

static int load_earlier_runs(struct rootfs *rootfs, struct error *err)
{
	const uint64_t most = most_bytes(rootfs->plan);
	const struct lasting_trees trees = {
		.layer = rootfs->location,
		.files = rootfs->root,
		.remap = rootfs->remap ? rootfs->remap : &NO_ID_MAPS,
		.paths = &rootfs->plan->hardening->scratch_paths,
	};
	struct lasting_load *load = &rootfs->earlier_runs;
	int saved = lasting_was_saved(trees.layer, load, err);
	struct fill used;

	/* Until scratch_settle(), there are inodes for all of it, and for the mount points. */
	if (saved > 0 && (resize(rootfs, most, 2 * inodes_for(rootfs, most), err) < 0 ||
			  lasting_load(&trees, load, err) < 0 || measure(rootfs, &used, err) < 0 ||
			  resize(rootfs, most, used.inodes + own_inodes(rootfs), err) < 0))
		saved = -1;
	return saved < 0 ? fail_context(err, "load the scratch space of earlier runs") : 0;
}

/* Each start may take a little of what was held back. What was not loaded counts all the same. */
static uint64_t allowance(uint64_t usual, uint64_t most, uint64_t used, uint64_t saved)
{
	uint64_t limit = MIN(most, MAX(usual, used + (most - usual) / 4));

	return MAX(less(limit, less(saved, used)), used);
}

int scratch_settle(struct rootfs *rootfs, struct error *err)
{
	const struct lasting_load *load = &rootfs->earlier_runs;
	const uint64_t most = most_bytes(rootfs->plan);
	const uint64_t usual = most - restart_bytes(rootfs->plan);
	struct fill used;
	uint64_t inodes;

	if (!load->since && !rootfs->base.fill_upper)
		return 0;
	if (measure(rootfs, &used, err) < 0)
		return -1;
	inodes = allowance(inodes_for(rootfs, usual), inodes_for(rootfs, most), used.inodes,
			   load->inodes);
	return resize(rootfs,
		      allowance(usual, most, used.bytes, load->is_partial ? load->bytes : 0),
		      MAX(inodes, used.inodes + DELETION_INODES), err);
}

int scratch_lay_out(struct rootfs *rootfs, struct strings *in_overlay, struct error *err)
{
	if (make_directories(rootfs, in_overlay, err) < 0)
		return -1;
	return rootfs_keeps_scratch(rootfs->plan) ? load_earlier_runs(rootfs, err) : 0;
}

int scratch_bind(struct rootfs *rootfs, const struct strings *in_overlay, struct error *err)
{
	/* Binds would only keep a file from being renamed across them. */
	if (!rootfs_is_read_only(rootfs->plan))
		return 0;
	FOR_EACH(path, in_overlay) {
		AUTO_CLOSE int directory = -1;
		AUTO_CLOSE int tree = -1;
		int found = open_directory(rootfs, *path, &directory, err);

		if (found < 0)
			return -1;
		if (found && ((tree = mountfd_clone(directory, REACH_ALL)) < 0 ||
			      mountfd_attach(tree, directory) < 0))
			return fail_errno(err, "scratch space on \"%s\": bind", *path);
	}
	return 0;
}
