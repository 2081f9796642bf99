#include "cgroup/hierarchy.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/path.h"
#include "cgroup/control.h"

/* 0 for a path that does not exist, and -1 with errno where that is not known. */
static long file_system_of(const char *path)
{
	struct statfs status;

	return statfs(path, &status) == 0 ? (long)status.f_type : errno == ENOENT ? 0 : -1;
}

/* A wrong guess would leave a container out of a hierarchy, or out of all. */
static int probe_layout(int *layout)
{
	long type = file_system_of(CGROUP_ROOT);

	if (type == -1)
		return -1;
	if (type == CGROUP2_SUPER_MAGIC || type == 0 || type == SYSFS_MAGIC) {
		*layout = type == CGROUP2_SUPER_MAGIC ? CGROUP_V2 : CGROUP_NONE;
		return 0;
	}
	type = file_system_of(CGROUP_ROOT "/unified");
	if (type == -1)
		return -1;
	*layout = type == CGROUP2_SUPER_MAGIC ? CGROUP_HYBRID : CGROUP_V1;
	return 0;
}

enum cgroup_layout cgroup_detect_layout(void)
{
	int layout;

	return probe_layout(&layout) < 0 ? CGROUP_NONE : (enum cgroup_layout)layout;
}

const char *hierarchy_join(struct arena *arena, const char *top, const char *path)
{
	const char *clean = path_absolute(arena, "/", path);

	return clean[1] ? arena_printf(arena, "%s%s", top, clean) : top;
}

int hierarchy_memberships(struct arena *arena, pid_t pid, struct pairs *memberships,
			  struct error *err)
{
	const char *process = pid ? arena_printf(arena, "/proc/%d", pid) : "/proc/self";
	const char *text = control_read(arena, process, "cgroup", err);
	struct strings lines;

	if (!text)
		return -1;
	lines = text_split(arena, text, "\n");
	*memberships = (struct pairs){0};
	FOR_EACH(line, &lines) {
		const char *first = strchr(*line, ':');
		const char *second = first ? strchr(++first, ':') : NULL;

		if (!second)
			return fail(err, "%s/cgroup has a malformed line", process);
		pairs_set(arena, memberships, arena_copy(arena, first, (size_t)(second - first)),
			  second + 1);
	}
	return 0;
}

static bool is_mount_of(struct arena *arena, const struct mount_entry *mount,
			const char *controllers)
{
	struct cgroup_directory options = {.controllers = mount->super_options};

	if (!*controllers)
		return text_equal(mount->type, "cgroup2");

	/* A controller is in one hierarchy only, so the first name decides. */
	return text_equal(mount->type, "cgroup") &&
	       directory_has_controller(&options,
					arena_copy(arena, controllers, strcspn(controllers, ",")));
}

bool hierarchy_locate(struct arena *arena, const struct mount_table *mounts,
		      const struct pair *membership, struct cgroup_directory *directory)
{
	const struct mount_entry *best = NULL;
	const char *below;

	FOR_EACH(mount, mounts) {
		if (!is_mount_of(arena, mount, membership->key))
			continue;

		/* Others may be in containers' trees; of two on one point, the later is seen. */
		if (!best || text_equal(mount->point, best->point) ||
		    (path_below(mount->point, CGROUP_ROOT) &&
		     !path_below(best->point, CGROUP_ROOT)))
			best = mount;
	}
	if (!best)
		return false;
	below = path_below(membership->value, best->root);
	directory->mount_point = best->point;
	directory->path = hierarchy_join(arena, best->point, below ? below : "");
	return true;
}

/* Tries the place where systemd and its likes mount a hierarchy, which spares the mount table. */
static bool locate_as_usual(struct arena *arena, enum cgroup_layout layout,
			    const struct pair *membership, struct cgroup_directory *directory)
{
	const char *name = *membership->key ? membership->key : "unified";
	const char *label = text_after(name, "name=");

	directory->mount_point =
		layout == CGROUP_V2 ? CGROUP_ROOT
				    : arena_printf(arena, CGROUP_ROOT "/%s", label ? label : name);
	directory->path = hierarchy_join(arena, directory->mount_point, membership->value);
	return file_system_of(directory->path) ==
	       (*membership->key ? CGROUP_SUPER_MAGIC : CGROUP2_SUPER_MAGIC);
}

int hierarchy_discover(struct arena *arena, struct host *host, struct cgroup *own,
		       struct error *err)
{
	struct cgroup found = {0};
	struct pairs memberships = {0};

	if (probe_layout(&found.layout) < 0)
		return fail_errno(err, "look at " CGROUP_ROOT);
	if (found.layout != CGROUP_NONE && hierarchy_memberships(arena, 0, &memberships, err) < 0)
		return -1;
	FOR_EACH(membership, &memberships) {
		struct cgroup_directory directory = {
			.controllers = *membership->key ? membership->key : NULL,
		};

		if (found.layout == (directory.controllers ? CGROUP_V2 : CGROUP_V1))
			continue;
		if (!locate_as_usual(arena, found.layout, membership, &directory)) {
			const struct mount_table *mounts = host_mounts(host, err);

			if (!mounts)
				return -1;
			if (!hierarchy_locate(arena, mounts, membership, &directory))
				continue;
		}
		*list_add(arena, &found.directories) = directory;
	}
	if (!found.directories.count)
		found.layout = CGROUP_NONE;
	*own = found;
	return 0;
}

const char *hierarchy_target(struct arena *arena, enum cgroup_layout layout,
			     const struct cgroup_directory *own, const char *path)
{
	const char *base = own->path;

	/* On v2 the caller's own cgroup, having processes, can give its children no controller. */
	if (path[0] == '/')
		base = own->mount_point;
	else if (layout == CGROUP_V2 && !text_equal(own->path, own->mount_point))
		base = path_parent(arena, own->path);
	return hierarchy_join(arena, base, path);
}

static bool is_writable(const char *path)
{
	return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

bool hierarchy_may_move(struct arena *arena, const struct cgroup_directory *own, const char *path)
{
	const char *common = path;

	while (!is_writable(path))
		if (errno == ENOENT && !text_equal(path, own->mount_point))
			path = path_parent(arena, path);
		else
			return false;
	if (own->controllers)
		return true;
	while (!path_below(own->path, common))
		common = path_parent(arena, common);
	return is_writable(arena_printf(arena, "%s/cgroup.procs", common));
}
