#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "cgroup/control.h"
#include "cgroup/hierarchy.h"

static int add_subgroup(struct arena *arena, const struct cgroup *cgroup, const char *controller,
			const char *subgroup, const char **paths, struct error *err)
{
	const struct cgroup_directory *only = NULL;

	if (controller) {
		only = cgroup->layout == CGROUP_V2 ? NULL : cgroup_directory(cgroup, controller);
		if (!only)
			return fail(err, "unknown controller %s in --cgroup", controller);
	}
	FOR_EACH(directory, &cgroup->directories) {
		const char *path =
			path_absolute(arena, directory->path, subgroup + strspn(subgroup, "/"));

		if (!path_below(path, directory->path))
			return fail(err, "bad sub cgroup path: %s", subgroup);
		if (!only || only == directory)
			paths[directory - cgroup->directories.items] = path;
	}
	return 0;
}

/* Each value is PATH, or CONTROLLER[,CONTROLLER...]:PATH. Fills one path for each directory. */
static int parse_subgroups(struct arena *arena, const struct cgroup *cgroup,
			   const struct strings *subgroups, const char **paths, struct error *err)
{
	FOR_EACH(value, subgroups) {
		const char *colon = strchr(*value, ':');
		struct strings controllers = {0};

		if (colon)
			controllers = text_split(
				arena, arena_copy(arena, *value, (size_t)(colon - *value)), ",");
		else if (subgroups->count > 1)
			return fail(err,
				    "invalid --cgroup argument: %s (missing <controller>: prefix)",
				    *value);
		if (!controllers.count)
			strings_add(arena, &controllers, NULL);
		FOR_EACH(controller, &controllers)
			if (add_subgroup(arena, cgroup, *controller, colon ? colon + 1 : *value,
					 paths, err) < 0)
				return -1;
	}
	return 0;
}

/* A v2 cgroup that hands controllers to its children takes no process. */
static int check_takes_processes(struct arena *arena, const char *path, struct error *err)
{
	const char *enabled = control_read(arena, path, "cgroup.subtree_control", err);

	if (!enabled)
		return -1;
	errno = EBUSY;
	return *enabled ? fail_errno(err, "%s", path) : 0;
}

static const char *cgroup_of(struct arena *arena, const struct cgroup_directory *directory,
			     pid_t pid, struct error *err)
{
	struct pairs memberships;

	if (hierarchy_memberships(arena, pid, &memberships, err) < 0)
		return NULL;
	if (!pairs_get(&memberships, "")) {
		error_set(err, ESRCH, "process %d is in no v2 cgroup", pid);
		return NULL;
	}
	return hierarchy_join(arena, directory->mount_point, pairs_get(&memberships, ""));
}

static int open_unified(struct arena *arena, const struct cgroup_directory *directory,
			const char *subgroup, pid_t init_pid, struct error *err)
{
	const char *path = subgroup ?: directory->path;

	if (init_pid && check_takes_processes(arena, path, err) < 0) {
		if (subgroup || (err->code != EBUSY && !control_is_gone(err->code)))
			return -1;
		path = cgroup_of(arena, directory, init_pid, err);
	}
	return path ? control_open(path, ".", O_PATH | O_DIRECTORY, err) : -1;
}

static int add_tasks_file(struct cgroup_entry *entry, const char *path, struct error *err)
{
	int fd;

	if (entry->task_count == CGROUP_MAX_HIERARCHIES)
		return fail(err, "more than %d hierarchies", CGROUP_MAX_HIERARCHIES);
	fd = control_open(path, "tasks", O_WRONLY, err);
	if (fd >= 0)
		entry->tasks[entry->task_count++] = fd;
	return fd < 0 ? -1 : 0;
}

static int open_directories(struct arena *arena, const struct cgroup *cgroup, pid_t init_pid,
			    const char **subgroups, struct cgroup_entry *entry, struct error *err)
{
	FOR_EACH(directory, &cgroup->directories) {
		const char *subgroup = *subgroups++;

		if (!directory->owned)
			continue;
		if (directory->controllers) {
			if (add_tasks_file(entry, subgroup ?: directory->path, err) < 0)
				return -1;
			continue;
		}
		fd_replace(&entry->clone_fd,
			   open_unified(arena, directory, subgroup, init_pid, err));
		if (entry->clone_fd < 0)
			return -1;
	}
	return 0;
}

/* A user's manager has its own subtree, which a process from a login session cannot enter. */
static bool needs_manager(struct arena *arena, const struct cgroup *cgroup)
{
	const struct cgroup_directory *unified = cgroup_directory(cgroup, NULL);
	struct cgroup_directory own;
	struct error ignored;

	if (!cgroup->unit.user || !unified)
		return false;
	own = *unified;
	own.path = cgroup_of(arena, unified, 0, &ignored);
	return !own.path || !hierarchy_may_move(arena, &own, unified->path);
}

static int open_rdt_groups(const struct rdt_groups *groups, struct cgroup_entry *entry,
			   struct error *err)
{
	if (groups->control && add_tasks_file(entry, groups->control, err) < 0)
		return -1;
	return groups->monitor ? add_tasks_file(entry, groups->monitor, err) : 0;
}

int cgroup_entry_open(struct arena *arena, const struct cgroup *cgroup, pid_t init_pid,
		      const struct strings *subgroups, struct cgroup_entry *entry,
		      struct error *err)
{
	const char **paths = arena_array(arena, cgroup->directories.count + 1, sizeof(*paths));
	bool has_subgroups = subgroups && subgroups->count;

	*entry = (struct cgroup_entry){.clone_fd = -1};
	entry->needs_adoption = init_pid ? needs_manager(arena, cgroup) : cgroup->unit.name != NULL;
	if (has_subgroups && (entry->needs_adoption || !cgroup_is_owned(cgroup)))
		return fail(err, "--cgroup: this user cannot move a process into that cgroup");
	if (has_subgroups && parse_subgroups(arena, cgroup, subgroups, paths, err) < 0)
		return -1;
	if (entry->needs_adoption ||
	    (open_directories(arena, cgroup, init_pid, paths, entry, err) == 0 &&
	     open_rdt_groups(&cgroup->rdt, entry, err) == 0))
		return 0;
	cgroup_entry_close(entry);
	return fail_context(err, "error adding pid of the new process to cgroups");
}

/* Only a thread that moves itself, as "0" in "tasks", spares the kernel a wait for RCU. */
int cgroup_entry_join(const struct cgroup_entry *entry, struct error *err)
{
	for (size_t i = 0; i < entry->task_count; i++)
		if (TEMP_FAILURE_RETRY(write(entry->tasks[i], "0", 1)) < 0)
			return fail_errno(err, "error adding pid of the new process to cgroups");
	return 0;
}

void cgroup_entry_close(struct cgroup_entry *entry)
{
	fd_close(&entry->clone_fd);
	while (entry->task_count)
		fd_close(&entry->tasks[--entry->task_count]);
}
