#include "cgroup/subgroup.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "cgroup/control.h"
#include "cgroup/limits.h"
#include "cgroup/members.h"

#define INIT_LEAF "init"

/* Of v1's hierarchies, those that count or kill. Each one more would cost every execution time. */
static bool is_needed(const struct cgroup *cgroup, const struct cgroup_directory *directory)
{
	static const char *const controllers[] = {"memory", "pids", "cpuacct", "freezer"};

	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++)
		if (cgroup_directory(cgroup, controllers[i]) == directory)
			return true;
	return false;
}

/* Another kernel's processes are there too, and may start more while they are moved. */
static int move_all(struct arena *arena, const char *top, const char *leaf, pid_t init,
		    struct error *err)
{
	enum { MOST_ROUNDS = 100 };
	const char *left = arena_printf(arena, "%d", init);

	for (int round = 0; left && *left && round < MOST_ROUNDS; round++) {
		struct strings pids = text_split(arena, left, "\n");

		FOR_EACH(pid, &pids)
			if (control_write(leaf, "cgroup.procs", *pid, err) < 0 &&
			    err->code != ESRCH)
				return -1;
		left = control_read(arena, top, "cgroup.procs", err);
	}
	return left ? 0 : -1;
}

/* A cgroup of v2 that has a process cannot hand controllers to its children. */
int subgroups_prepare(const struct cgroup *cgroup, pid_t init, struct error *err)
{
	static const char *const controllers[] = {"+memory", "+pids", "+cpu"};
	AUTO_FREE struct arena arena = {0};
	const struct cgroup_directory *top = cgroup_directory(cgroup, "pids");
	const char *leaf;

	if (!top)
		return fail_code(err, EOPNOTSUPP, "a workspace needs a cgroup of its own");
	if (cgroup->layout != CGROUP_V2)
		return 0;
	leaf = arena_printf(&arena, "%s/" INIT_LEAF, top->path);
	if (mkdir(leaf, 0755) < 0)
		return fail_errno(err, "mkdir %s", leaf);
	if (move_all(&arena, top->path, leaf, init, err) < 0)
		return -1;

	/* One that the container lacks has no limit to repeat either. */
	for (size_t i = 0; i < ARRAY_SIZE(controllers); i++)
		if (control_write(top->path, "cgroup.subtree_control", controllers[i], err) < 0 &&
		    err->code != ENOENT)
			return -1;
	return 0;
}

struct cgroup subgroup_locate(struct arena *arena, const struct cgroup *cgroup, const char *name)
{
	struct cgroup subgroup = {.layout = cgroup->layout == CGROUP_V2 ? CGROUP_V2 : CGROUP_V1,
				  .rootless = cgroup->rootless};

	FOR_EACH(directory, &cgroup->directories) {
		struct cgroup_directory below = *directory;

		below.path = arena_printf(arena, "%s/%s", directory->path, name);
		if (is_needed(cgroup, directory))
			*list_add(arena, &subgroup.directories) = below;
	}
	return subgroup;
}

int subgroup_make(struct arena *arena, const struct cgroup *subgroup,
		  const struct resources *limits, struct error *err)
{
	struct resources repeated = {.memory.limit = limits->memory.limit};
	struct settings_list settings;

	FOR_EACH(directory, &subgroup->directories)
		if (mkdir(directory->path, 0755) < 0)
			return fail_errno(err, "mkdir %s", directory->path);
	if (cgroup_directory(subgroup, "cpu")) {
		repeated.cpu.quota = limits->cpu.quota;
		repeated.cpu.period = limits->cpu.period;
	}
	if (limits_plan(arena, subgroup, &repeated, &settings, err) < 0)
		return -1;
	return limits_apply(subgroup, &settings, true, err);
}

struct strings subgroup_entry_names(struct arena *arena, const struct cgroup *subgroup)
{
	struct strings names = {0};

	FOR_EACH(directory, &subgroup->directories) {
		const char *name = path_name(directory->path);

		strings_add(arena, &names,
			    directory->controllers
				    ? arena_printf(arena, "%s:%s", directory->controllers, name)
				    : name);
	}
	return names;
}

int subgroup_kill(const struct cgroup *subgroup, struct error *err)
{
	return members_kill(subgroup, err) == 0 || control_is_gone(err->code) ? 0 : -1;
}

int subgroup_await_vacancy(const struct cgroup *subgroup, uint64_t deadline, struct error *err)
{
	return members_signal(cgroup_main_directory(subgroup)->path, SIGKILL, deadline, err) < 0
		       ? -1
		       : 0;
}

/* The main directory goes last, since the list is read there. */
bool subgroup_remove(const struct cgroup *subgroup)
{
	for (size_t i = subgroup->directories.count; i--;)
		if (rmdir(subgroup->directories.items[i].path) < 0 && errno != ENOENT)
			return false;
	return true;
}

struct strings subgroups_list(struct arena *arena, const struct cgroup *cgroup, const char *prefix)
{
	const struct cgroup top = subgroup_locate(arena, cgroup, ".");
	struct strings all = {0};
	struct strings names = {0};
	struct error gone;

	if (top.directories.count)
		directory_list(arena, AT_FDCWD, top.directories.items[0].path, &all, &gone);
	FOR_EACH(name, &all)
		if (text_after(*name, prefix))
			strings_add(arena, &names, *name);
	return names;
}
