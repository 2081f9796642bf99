#include "workspace/roster.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/file.h"
#include "cgroup/subgroup.h"
#include "container/audit.h"
#include "workspace/attendants.h"
#include "workspace/racks.h"

#define PREFIX "exec-"

static const char *link_of(struct arena *arena, const char *name)
{
	return arena_printf(arena, "executions/%s", name);
}

const char *roster_enter(struct workspace *workspace, uint64_t deadline, struct error *err)
{
	struct arena *arena = &workspace->arena;
	const char *name = arena_printf(arena, PREFIX "%s", rack_new_name(arena));

	mkdirat(workspace->live, "executions", 0700);
	if (attendant_note(workspace->live, link_of(arena, name),
			   (struct attendant){getpid(), deadline}, err) < 0)
		return NULL;
	return name;
}

void roster_leave(struct workspace *workspace, const char *name)
{
	AUTO_FREE struct arena arena = {0};

	unlinkat(workspace->live, link_of(&arena, name), 0);
}

/* Nobody is left to tell how it ended, but the audit log is told. */
static void abandon(struct arena *arena, struct workspace *workspace, const struct cgroup *subgroup,
		    const char *name)
{
	struct container *container = &workspace->container;
	struct usage usage = {0};
	struct audit_details details = {
		.execution = name, .verdict = verdict_name(VERDICT_SIGNALED), .usage = &usage};
	struct error ignored;

	if (subgroup_kill(subgroup, &ignored) < 0)
		return;
	subgroup_await_vacancy(subgroup, deadline_after(NS_PER_SECOND), &ignored);
	usage_read(arena, subgroup, NULL, &usage);
	container->audit = &details;
	if (container_blueprint(container, &ignored))
		container_audit_exec_end(container, NULL,
					 (struct optional_u32){W_EXITCODE(0, SIGKILL), true},
					 &ignored);
	container->audit = NULL;
	roster_leave(workspace, name);
	subgroup_remove(subgroup);
}

static void review_one(struct arena *arena, struct workspace *workspace, const char *name,
		       struct roster *roster)
{
	const struct cgroup subgroup =
		subgroup_locate(arena, &workspace->container.summary.cgroup, name);
	struct attendant watcher;
	struct error err;
	int pidfd = attendant_open(workspace->live, link_of(arena, name), &watcher, &err);

	/* A watcher that has ended in good order has taken its link away first. */
	if (pidfd < 0 && err.code == ESRCH &&
	    link_read(arena, workspace->live, link_of(arena, name)))
		abandon(arena, workspace, &subgroup, name);
	if (pidfd < 0)
		return;
	*list_add(arena, roster) = pidfd;
	if (clock_now() >= watcher.value)
		subgroup_kill(&subgroup, &err);
	else
		roster->next_deadline = MIN(roster->next_deadline, watcher.value);
}

/* Sub-cgroups are listed before links, which are made first, so none that is new looks finished. */
struct roster roster_review(struct arena *arena, struct workspace *workspace)
{
	const struct cgroup *cgroup = &workspace->container.summary.cgroup;
	const struct strings subgroups = subgroups_list(arena, cgroup, PREFIX);
	struct roster roster = {.next_deadline = NO_DEADLINE};
	struct strings running = {0};
	struct error err;

	if (directory_list(arena, workspace->live, "executions", &running, &err) < 0)
		return roster;
	FOR_EACH(name, &running)
		review_one(arena, workspace, *name, &roster);
	FOR_EACH(name, &subgroups) {
		const struct cgroup subgroup = subgroup_locate(arena, cgroup, *name);

		if (!strings_contain(&running, *name))
			subgroup_remove(&subgroup);
	}
	return roster;
}
