/*
 * The mount type "cgroup". It is built from binds of the host's hierarchies: mounting cgroup2
 * anew from the host's cgroup namespace would reset options such as nsdelegate for the whole host.
 */
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "rootfs/parts.h"

/* A cgroup's file system has no links and no mounts, and only the host writes these paths. */
static int bind_directory(const char *path, int parent, const char *name, struct error *err)
{
	AUTO_CLOSE int tree = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	if (tree < 0 || move_mount(tree, "", parent, name,
				   MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) < 0)
		return fail_errno(err, "bind %s", path);
	return fd_take(&tree);
}

static int add_hierarchy(struct rootfs *rootfs, const struct cgroup_directory *directory, int top,
			 struct error *err)
{
	const char *name = path_name(directory->mount_point);
	struct strings controllers = text_split(rootfs->arena, name, ",");
	AUTO_CLOSE int tree = -1;

	if (mkdirat(top, name, 0755) < 0)
		return fail_errno(err, "mkdir %s", name);
	FOR_EACH(controller, &controllers)
		if (controllers.count > 1 && symlinkat(name, top, *controller) < 0)
			return fail_errno(err, "link %s", *controller);
	tree = bind_directory(directory->path, top, name, err);
	return tree < 0 ? -1 : 0;
}

static int mount_v1(struct rootfs *rootfs, int target, struct error *err)
{
	struct filesystem tmpfs = {
		.type = "tmpfs", .source = "tmpfs", .label = rootfs->plan->label};
	AUTO_CLOSE int top = -1;

	strings_add(rootfs->arena, &tmpfs.data, "mode=755");
	top = mountfd_make(&tmpfs, err);
	if (top < 0)
		return -1;
	if (mountfd_attach(top, target) < 0)
		return fail_errno(err, "attach");
	FOR_EACH(directory, &rootfs->plan->cgroup->directories)
		if (add_hierarchy(rootfs, directory, top, err) < 0)
			return -1;
	return fd_take(&top);
}

/* Without a cgroup namespace, /proc/self/cgroup gives paths from the hierarchy's root. */
static int mount_v2(struct rootfs *rootfs, int target, struct error *err)
{
	bool namespaced = spec_namespace(rootfs->plan->spec, CLONE_NEWCGROUP) != NULL;

	FOR_EACH(directory, &rootfs->plan->cgroup->directories)
		if (!directory->controllers)
			return bind_directory(namespaced ? directory->path : directory->mount_point,
					      target, "", err);
	return fail_code(err, ENODEV, "the host has no cgroup2 hierarchy");
}

int cgroup_view_mount(struct rootfs *rootfs, const struct mount_step *step, int target,
		      struct error *err)
{
	bool v2 = rootfs->plan->cgroup->layout == CGROUP_V2 ||
		  text_equal(step->mount.type, "cgroup2");
	AUTO_CLOSE int top = (v2 ? mount_v2 : mount_v1)(rootfs, target, err);
	unsigned long asked = step->options.flags.set | step->options.recursive.set;
	struct mount_flags flags = {.set = asked & (MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC)};

	if (top < 0)
		return -1;
	if (mountfd_set_propagation(top, MS_PRIVATE | MS_REC) < 0 ||
	    mountfd_set_flags(top, REACH_ALL, flags) < 0)
		return fail_errno(err, "set the flags");
	return 0;
}
