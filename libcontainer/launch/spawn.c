#include "launch/spawn.h"

#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "launch/birth.h"
#include "launch/channel.h"
#include "launch/child.h"
#include "launch/enclosure.h"
#include "launch/report.h"

static pid_t clone_child(const struct launch *launch, struct cgroup_entry *entry, int more_flags,
			 struct error *err)
{
	int fresh = launch->namespaces->fresh & ~(CLONE_NEWCGROUP | CLONE_NEWTIME);
	pid_t pid = birth_clone(fresh | more_flags, entry, err);

	if (pid < 0 && err->code == EPERM && fresh)
		return fail_context(err, "make the container's namespaces, which takes "
					 "CAP_SYS_ADMIN or a user namespace");
	return pid < 0 ? fail_context(err, "start the container's process") : pid;
}

/* What a copy of the runtime does first. */
static void leave_runtime(const struct launch *launch, const int channel[2])
{
	struct error err;

	close(channel[0]);
	close(launch->container_dir);
	child_report_to(channel[1]);
	if (confine_raise(launch->confinement, launch->proc, &err) < 0)
		child_fail(&err);
}

static _Noreturn void join_and_clone(const struct launch *launch, struct cgroup_entry *entry,
				     int channel)
{
	bool meets_others = launch->namespaces->join_count > 0;
	int pidfd = -1;
	struct error err;
	pid_t pid;

	/* A user namespace can forbid setgroups(), and the host's groups must not go into it. */
	if (launch->host->privileged && launch->namespaces->user >= 0 && setgroups(0, NULL) < 0) {
		error_set_errno(&err, "drop the caller's groups");
		child_fail(&err);
	}
	if (namespaces_join(launch->namespaces, &err) < 0)
		child_fail(&err);

	/* The child is born among processes that must not look into it. */
	if (meets_others && prctl(PR_SET_DUMPABLE, 0) < 0) {
		error_set_errno(&err, "become non-dumpable");
		child_fail(&err);
	}
	pid = clone_child(launch, entry, CLONE_PARENT, &err);
	if (pid == 0)
		child_run(launch, entry, channel, true);
	if (pid < 0)
		child_fail(&err);

	/* In an enclosure, our number for it means nothing to the runtime. */
	if (launch->enclosure && (pidfd = pidfd_open(pid, 0)) < 0) {
		error_set_errno(&err, "open the container's process");
		child_fail(&err);
	}
	if (channel_send(channel, MESSAGE_SPAWNED, pid, NULL, pidfd, &err) < 0)
		child_fail(&err);
	_exit(0);
}

pid_t child_spawn(const struct launch *launch, struct cgroup_entry *entry, const int channel[2],
		  bool *indirect, struct error *err)
{
	const struct namespaces *namespaces = launch->namespaces;
	pid_t pid;

	*indirect = launch->enclosure || namespaces->join_count || namespaces->root >= 0 ||
		    (namespaces->user >= 0 && !namespaces->user_comes_last);
	pid = *indirect ? enclosure_fork(launch->enclosure, err)
			: clone_child(launch, entry, 0, err);
	if (pid != 0)
		return pid;
	leave_runtime(launch, channel);
	if (*indirect)
		join_and_clone(launch, entry, channel[1]);
	child_run(launch, entry, channel[1], false);
}
