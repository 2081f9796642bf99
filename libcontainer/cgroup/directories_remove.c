#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "cgroup/control.h"
#include "cgroup/descendants.h"
#include "cgroup/directories.h"
#include "cgroup/members.h"

static int remove_one(const char *path, struct error *err)
{
	/* A read-only mount refuses before it looks whether there is anything to remove. */
	if (rmdir(path) == 0 || control_is_gone(errno) ||
	    (errno == EROFS && access(path, F_OK) < 0 && errno == ENOENT))
		return 0;
	return fail_errno(err, "rmdir %s", path);
}

/*
 * The wait is on pidfds where it can be, since the kernel holds back a notice on cgroup.events that
 * comes within 10 ms of the last one. That file is for tasks that are no longer listed.
 */
static int end_processes(const struct cgroup *cgroup, const char *path, uint64_t deadline,
			 struct error *err)
{
	const struct cgroup_directory *unified = cgroup_directory(cgroup, NULL);
	int count =
		members_kill(cgroup, err) < 0 ? -1 : members_signal(path, SIGKILL, deadline, err);

	if (count != 0)
		return count;
	if (unified && control_await_event(unified->path, "populated", 0, deadline, err) < 0)
		return control_is_gone(err->code) ? 0 : -1;
	sched_yield();
	return 0;
}

static int remove_directory(const struct cgroup *cgroup, const char *path, bool kill,
			    struct error *err)
{
	uint64_t deadline = deadline_after(CONTROL_PATIENCE_NS);

	if (remove_one(path, err) == 0)
		return 0;
	while (err->code == EBUSY && clock_now() < deadline) {
		if (kill && end_processes(cgroup, path, deadline, err) < 0)
			return -1;
		if (descendants_remove(path, err) == 0 && remove_one(path, err) == 0)
			return 0;
		if (!kill)
			break;
	}
	return -1;
}

int directories_remove(const struct cgroup *cgroup, bool kill, struct error *err)
{
	const struct cgroup_directory *last = cgroup_main_directory(cgroup);

	FOR_EACH(directory, &cgroup->directories)
		if (directory->owned && directory != last &&
		    remove_directory(cgroup, directory->path, kill, err) < 0)
			return -1;
	return last ? remove_directory(cgroup, last->path, kill, err) : 0;
}
