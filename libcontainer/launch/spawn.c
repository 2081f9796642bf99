/* How the child comes to be: born in its cgroup and its new namespaces, by one clone3(). */
#include <grp.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "launch/channel.h"
#include "launch/child.h"

static int report_channel = -1;

static void log_to_channel(enum log_level level, const char *message)
{
	struct error ignored;

	channel_send(report_channel, MESSAGE_LOG, (int)level, message, -1, &ignored);
}

static void fail_for_memory(void)
{
	static const struct error err = {ENOMEM, "out of memory"};

	child_fail(&err);
}

void child_report_to(int channel)
{
	report_channel = channel;
	log_set_sink(log_to_channel, log_verbosity());
	on_out_of_memory(fail_for_memory);
}

void child_fail(const struct error *err)
{
	struct error ignored;

	channel_send(report_channel, MESSAGE_FAILED, err->code, err->text, -1, &ignored);
	_exit(1);
}

static pid_t clone_child(const struct launch *launch, const struct cgroup_entry *entry,
			 bool as_sibling, struct error *err)
{
	struct clone_args args = {
		.flags = (unsigned)launch->namespaces->fresh & ~(CLONE_NEWCGROUP | CLONE_NEWTIME),
		.exit_signal = as_sibling ? 0 : SIGCHLD,
	};
	long pid;

	if (as_sibling)
		args.flags |= CLONE_PARENT;
	if (entry->clone_fd >= 0) {
		args.flags |= CLONE_INTO_CGROUP;
		args.cgroup = (unsigned)entry->clone_fd;
	}
	pid = syscall(SYS_clone3, &args, sizeof(args));
	return pid < 0 ? fail_errno(err, "start the container's process") : (pid_t)pid;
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

static _Noreturn void join_and_clone(const struct launch *launch, const struct cgroup_entry *entry,
				     int channel)
{
	bool meets_others = launch->namespaces->join_count > 0;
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
	pid = clone_child(launch, entry, true, &err);
	if (pid == 0)
		child_run(launch, entry, channel, true);
	if (pid < 0 || channel_send(channel, MESSAGE_SPAWNED, pid, NULL, -1, &err) < 0)
		child_fail(&err);
	_exit(0);
}

pid_t child_spawn(const struct launch *launch, const struct cgroup_entry *entry,
		  const int channel[2], bool *indirect, struct error *err)
{
	const struct namespaces *namespaces = launch->namespaces;
	pid_t pid;

	*indirect = namespaces->join_count || namespaces->root >= 0 ||
		    (namespaces->user >= 0 && !namespaces->user_comes_last);
	pid = *indirect ? fork() : clone_child(launch, entry, false, err);
	if (pid < 0 && *indirect)
		return fail_errno(err, "fork");
	if (pid != 0)
		return pid;
	leave_runtime(launch, channel);
	if (*indirect)
		join_and_clone(launch, entry, channel[1]);
	child_run(launch, entry, channel[1], false);
}
