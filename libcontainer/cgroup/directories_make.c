#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "cgroup/claim.h"
#include "cgroup/control.h"
#include "cgroup/directories.h"
#include "cgroup/vacancy.h"

#define DIRECTORY_MODE 0755

/* The cgroups from below the mount point down to the directory's parent. */
static struct strings ancestors_of(struct arena *arena, const struct cgroup_directory *directory)
{
	const char *path = directory->path;
	struct strings ancestors = {0};

	for (const char *end = path + strlen(directory->mount_point);
	     *end && (end = strchr(end + 1, '/'));)
		strings_add(arena, &ancestors, arena_copy(arena, path, (size_t)(end - path)));
	return ancestors;
}

/* 1 when it is new, 0 when it was there. */
static int make_directory(struct arena *arena, const struct cgroup_directory *directory,
			  struct error *err)
{
	struct strings ancestors;

	if (mkdir(directory->path, DIRECTORY_MODE) == 0)
		return 1;
	if (errno == ENOENT) {
		ancestors = ancestors_of(arena, directory);
		FOR_EACH(path, &ancestors)
			if (mkdir(*path, DIRECTORY_MODE) < 0 && errno != EEXIST)
				return fail_errno(err, "mkdir %s", *path);
		if (mkdir(directory->path, DIRECTORY_MODE) == 0)
			return 1;
	}
	return errno == EEXIST ? 0 : fail_errno(err, "mkdir %s", directory->path);
}

/* Removes what a stopped container has left, so that its limits and filters go too. */
static int evict_predecessor(struct arena *arena, const struct cgroup *cgroup, struct error *err)
{
	const char *path = cgroup_main_directory(cgroup)->path;
	AUTO_CLOSE int lock = control_open(path, ".", O_DIRECTORY, err);

	if (lock < 0)
		return -1;
	if (flock(lock, LOCK_EX | LOCK_NB) < 0 || claim_maker_lives(cgroup))
		return fail_code(err, EBUSY,
				 "container's cgroup is not empty: another container is using %s",
				 path);
	if (vacancy_check(arena, cgroup, err) < 0)
		return -1;
	return directories_remove(cgroup, false, err);
}

static int make_and_claim(struct arena *arena, const struct cgroup *cgroup, struct error *err)
{
	int fresh = make_directory(arena, cgroup_main_directory(cgroup), err);

	return fresh < 0 || claim_stake(cgroup, err) < 0 ? -1 : fresh;
}

/* A v1 cpuset starts with no CPU and no memory, and can have only what its parent has. */
static int fill_cpuset(struct arena *arena, const struct cgroup_directory *directory,
		       const char *file, bool configured, bool fresh, struct error *err)
{
	struct strings chain = ancestors_of(arena, directory);
	const char *value = "";
	size_t first_empty;

	if (!configured)
		strings_add(arena, &chain, directory->path);
	first_empty = chain.count - (!configured && fresh);
	for (; first_empty; first_empty--) {
		value = control_read(arena, chain.items[first_empty - 1], file, err);
		if (!value || *value)
			break;
	}
	if (!first_empty && chain.count)
		value = control_read(arena, directory->mount_point, file, err);
	if (!value)
		return -1;
	for (size_t i = first_empty; i < chain.count; i++)
		if (control_write(chain.items[i], file, value, err) < 0)
			return -1;
	return 0;
}

/* What cannot be enabled is an error only once a limit needs it. */
static void enable_for_children(struct arena *arena, const char *path)
{
	struct error err;
	const char *available = control_read(arena, path, "cgroup.controllers", &err);
	const char *enabled = control_read(arena, path, "cgroup.subtree_control", &err);
	struct strings wanted = text_split(arena, available ?: "", " ");
	struct strings present = text_split(arena, enabled ?: "", " ");
	struct strings missing = {0};

	FOR_EACH(name, &wanted)
		if (!strings_contain(&present, *name))
			strings_add(arena, &missing, arena_printf(arena, "+%s", *name));
	if (!missing.count || control_write(path, "cgroup.subtree_control",
					    text_join(arena, &missing, " "), &err) == 0)
		return;

	/* EBUSY: it has processes, and "+pids" alone would turn it into a tree of threads. */
	if (err.code != EBUSY && err.code != EACCES)
		FOR_EACH(change, &missing)
			control_write(path, "cgroup.subtree_control", *change, &err);
}

static void enable_controllers(struct arena *arena, const struct cgroup_directory *directory)
{
	struct error err;
	const char *all = control_read(arena, directory->mount_point, "cgroup.controllers", &err);
	const char *ours = control_read(arena, directory->path, "cgroup.controllers", &err);
	struct strings ancestors;

	if (text_equal(all, ours))
		return;
	ancestors = ancestors_of(arena, directory);
	enable_for_children(arena, directory->mount_point);
	FOR_EACH(path, &ancestors)
		enable_for_children(arena, *path);
}

int directories_make(struct arena *arena, const struct cgroup *cgroup,
		     const struct cpu_resources *cpu, struct error *err)
{
	const struct cgroup_directory *first = cgroup_main_directory(cgroup);
	int first_fresh = first ? make_and_claim(arena, cgroup, err) : 1;
	int all_fresh = 1;

	if (first_fresh < 0 && err->code == EEXIST && evict_predecessor(arena, cgroup, err) == 0)
		first_fresh = make_and_claim(arena, cgroup, err);
	if (first_fresh < 0)
		return -1;
	FOR_EACH(directory, &cgroup->directories) {
		int fresh;

		if (!directory->owned)
			continue;
		fresh = directory == first ? first_fresh : make_directory(arena, directory, err);
		if (fresh < 0)
			return -1;
		if (directory_has_controller(directory, "cpuset") &&
		    (fill_cpuset(arena, directory, "cpuset.cpus", cpu->cpus, fresh, err) < 0 ||
		     fill_cpuset(arena, directory, "cpuset.mems", cpu->mems, fresh, err) < 0))
			return -1;
		all_fresh &= fresh;
	}
	if (first && cgroup->layout == CGROUP_V2)
		enable_controllers(arena, first);
	return all_fresh;
}

int directories_delegate(struct arena *arena, const char *path, uid_t owner, struct error *err)
{
	const char *listed = control_read(arena, "/sys/kernel/cgroup", "delegate", err);
	struct strings files = text_split(
		arena, listed ?: "cgroup.procs\ncgroup.threads\ncgroup.subtree_control", "\n");

	strings_add(arena, &files, ".");
	FOR_EACH(file, &files)
		if (chown(arena_printf(arena, "%s/%s", path, *file), owner, (gid_t)-1) < 0 &&
		    errno != ENOENT)
			return fail_errno(err, "delegate %s/%s", path, *file);
	return 0;
}
