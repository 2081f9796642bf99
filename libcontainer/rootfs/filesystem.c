/* New file systems: proc, sysfs, tmpfs, devpts, mqueue, and whatever else a config names. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/number.h"
#include "copy/copy.h"
#include "rootfs/overlay.h"
#include "rootfs/parts.h"
#include "rootfs/served.h"

#define LONGEST_VALUE 255 /* that fsconfig() takes */

static bool has_option(const struct strings *data, const char *prefix)
{
	FOR_EACH(option, data)
		for (const char *at = *option; at; at = strchr(at, ','), at += at != NULL)
			if (text_after(at, prefix))
				return true;
	return false;
}

/* Before the user namespace is entered, "uid=" and "gid=" would mean the host's ids. */
static int shift_owner_options(struct rootfs *rootfs, struct strings *data, struct error *err)
{
	struct arena *arena = rootfs->arena;

	FOR_EACH(option, data) {
		struct strings parts;

		if (!strstr(*option, "id="))
			continue;
		parts = text_split(arena, *option, ",");
		FOR_EACH(part, &parts) {
			bool group = text_after(*part, "gid=") != NULL;
			uint32_t id;

			if (!group && !text_after(*part, "uid="))
				continue;
			if (!parse_u32(*part + 4, &id))
				return fail(err, "the option \"%s\" needs a decimal id", *part);
			if (id_maps_to_host(rootfs->remap, group, id, &id, err) < 0)
				return -1;
			*part = arena_printf(arena, "%.4s%" PRIu32, *part, id);
		}
		*option = text_join(arena, &parts, ",");
	}
	return 0;
}

static int describe(struct rootfs *rootfs, const struct mount_step *step, int covered,
		    struct filesystem *filesystem, struct error *err)
{
	const char *type = step->mount.type;
	bool is_kernel_view =
		text_equal(type, "proc") || text_equal(type, "sysfs") || text_equal(type, "mqueue");
	struct stat status;

	*filesystem = (struct filesystem){
		.type = type,
		.source = step->mount.source,
		.flags = step->options.flags.set,
		.label = is_kernel_view ? NULL : rootfs->plan->label,
	};
	FOR_EACH(option, &step->options.data)
		strings_add(rootfs->arena, &filesystem->data, *option);
	if (text_equal(type, "tmpfs") && covered >= 0 && !has_option(&filesystem->data, "mode=")) {
		if (fstat(covered, &status) < 0)
			return fail_errno(err, "stat");
		strings_add(rootfs->arena, &filesystem->data,
			    arena_printf(rootfs->arena, "mode=%o", status.st_mode & 07777));
	}
	return rootfs->remap ? shift_owner_options(rootfs, &filesystem->data, err) : 0;
}

/* An mqueue's superblock is made with its namespace, too early for a mount option. */
static int label_mqueue(int tree, const char *label, struct error *err)
{
	AUTO_CLOSE int top = openat(tree, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (top < 0 || fsetxattr(top, "security.selinux", label, strlen(label) + 1, 0) < 0)
		return fail_errno(err, "set the label %s", label);
	return 0;
}

static bool has_long_option(struct arena *arena, const struct strings *data)
{
	struct strings options = text_split(arena, text_join(arena, data, ","), ",");

	FOR_EACH(option, &options)
		if (strlen(strchrnul(*option, '=')) > LONGEST_VALUE + 1)
			return true;
	return false;
}

/* mount(2) takes a page of options, but also a path: one in a tmpfs that lies on `target`
 * meanwhile. */
static int make_by_path(struct arena *arena, struct filesystem *filesystem, int target,
			struct error *err)
{
	AUTO_CLOSE int back = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int room = mountfd_make(&(struct filesystem){"tmpfs"}, err);
	AUTO_CLOSE int tree = -1;

	if (filesystem->label)
		strings_add(arena, &filesystem->data,
			    arena_printf(arena, "context=\"%s\"", filesystem->label));
	if (room < 0 || mountfd_attach(room, target) < 0 || fchdir(room) < 0)
		return room < 0 ? -1 : fail_errno(err, "make room");
	if (mountfd_set_propagation(room, MS_PRIVATE) < 0 || mkdir("new", 0700) < 0 ||
	    mount(filesystem->source, "new", filesystem->type, filesystem->flags,
		  text_join(arena, &filesystem->data, ",")) < 0 ||
	    (tree = open_tree(room, "new", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC)) < 0)
		error_set(err, errno, "%s", errno_text(errno));
	if (umount2(".", MNT_DETACH) < 0 || (back >= 0 && fchdir(back) < 0))
		return fail_errno(err, "clear the room");
	return fd_take(&tree);
}

static int make_tree(struct rootfs *rootfs, const struct mount_step *step,
		     struct filesystem *filesystem, int target, struct error *err)
{
	const char *shown = foreign_namespace_file(filesystem->type);
	AUTO_CLOSE int tree = -1;
	int remapped = overlay_remap_image(rootfs, step, &tree, err);

	if (remapped > 0 && mountfd_set_flags(tree, REACH_TOP, step->options.flags) < 0)
		return fail_errno(err, "set the flags");
	if (remapped)
		return fd_take(&tree);
	tree = has_long_option(rootfs->arena, &filesystem->data)
		       ? make_by_path(rootfs->arena, filesystem, target, err)
		       : mountfd_make(filesystem, err);
	if (tree >= 0 || err->code != EPERM || !shown || !rootfs->in_user_namespace)
		return fd_take(&tree);
	tree = open(shown, O_RDONLY | O_CLOEXEC);
	if (tree < 0 ||
	    rootfs->helper.serve_source(rootfs->helper.context,
					(size_t)(step - rootfs->plan->steps.items), &tree, err) < 0)
		return -1;
	return fd_take(&tree);
}

static int copy_up(int from, int to, struct error *err)
{
	struct statfs status;

	if (fstatfs(from, &status) < 0 || status.f_type == SYSFS_MAGIC)
		return fail(err, "tmpcopyup: the destination is not a directory of the image");
	if (copy_contents(&(struct copy){COPY_EXACT, .skips_mounts = true}, from, to, err) < 0)
		return fail_context(err, "tmpcopyup");
	return 0;
}

int filesystem_make(struct rootfs *rootfs, const struct mount_step *step, int target,
		    bool target_existed, struct error *err)
{
	struct mount_options rest = step->options;
	struct filesystem filesystem;
	AUTO_CLOSE int tree = -1;
	bool read_only_later;

	if (describe(rootfs, step, target_existed ? target : -1, &filesystem, err) < 0)
		return -1;

	/* A tmpfs starts empty, so devices, copies and mount points must still get in. */
	read_only_later = text_equal(filesystem.type, "tmpfs") &&
			  ((filesystem.flags | rest.recursive.set) & MS_RDONLY);
	if (read_only_later) {
		filesystem.flags &= ~(unsigned long)MS_RDONLY;
		rest.recursive.set &= ~(unsigned long)MS_RDONLY;
	}
	tree = make_tree(rootfs, step, &filesystem, target, err);
	if (tree < 0 || (rest.copy_up && copy_up(target, tree, err) < 0))
		return -1;
	if (text_equal(filesystem.type, "mqueue") && rootfs->plan->label &&
	    !(filesystem.flags & MS_RDONLY) && label_mqueue(tree, rootfs->plan->label, err) < 0)
		return -1;
	if (read_only_later &&
	    (*list_add(rootfs->arena, &rootfs->read_only) = fcntl(tree, F_DUPFD_CLOEXEC, 3)) < 0)
		return fail_errno(err, "keep the mount");
	rest.flags = (struct mount_flags){0};
	return bind_apply_options(tree, &rest, err) < 0 ? -1 : fd_take(&tree);
}
