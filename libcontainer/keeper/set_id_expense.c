#include "keeper/set_id_expense.h"

#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/path.h"
#include "cgroup/control.h"
#include "cgroup/hierarchy.h"
#include "launch/birth.h"

static const char *cgroup_of(struct arena *arena, const struct cgroup_directory *memory, int proc,
			     pid_t pid)
{
	const char *key = arena_printf(arena, ":%s:/", memory->controllers ?: "");
	struct text lines = {.arena = arena};
	struct error gone;
	const char *path;

	if (file_read(proc, arena_printf(arena, "%d/cgroup", pid), MIB, &lines, &gone) < 0 ||
	    !(path = strstr(text_string(&lines), key)))
		return memory->path;
	path += strlen(key);
	path = hierarchy_join(arena, memory->mount_point,
			      arena_copy(arena, path, strcspn(path, "\n")));
	return path_below(path, memory->path) ? path : memory->path;
}

static int open_entry(const struct cgroup_directory *memory, int proc, pid_t pid,
		      struct cgroup_entry *entry, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = cgroup_of(&arena, memory, proc, pid);

	if (!memory->controllers)
		return entry->clone_fd = control_open(path, ".", O_PATH | O_DIRECTORY, err);
	entry->tasks[0] = control_open(path, "tasks", O_WRONLY, err);
	entry->task_count = entry->tasks[0] >= 0;
	return entry->tasks[0];
}

pid_t fork_at_expense(const struct cgroup_directory *memory, int proc, pid_t pid)
{
	__attribute__((cleanup(cgroup_entry_close))) struct cgroup_entry entry = {.clone_fd = -1};
	struct error err;
	pid_t child;

	if (!memory || open_entry(memory, proc, pid, &entry, &err) < 0)
		return !memory || err.code == EACCES ? fork() : -1;
	child = birth_clone(0, &entry, &err);

	/* The limit on processes stops a birth, but not a move. */
	if (child < 0 && entry.clone_fd >= 0) {
		if (birth_outside(&entry, &err) < 0)
			return err.code == EACCES ? fork() : -1;
		child = birth_clone(0, &entry, &err);
	}
	if (child == 0 && cgroup_entry_join(&entry, &err) < 0 && err.code != EACCES)
		_exit(1);
	return child;
}
