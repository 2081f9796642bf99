/* The steps that every process in a container takes, the first one too. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "launch/program.h"
#include "launch/steps.h"
#include "launch/streams.h"

int child_await(struct child *child, int from, int *fd, struct error *err)
{
	struct message message;
	int type = channel_receive(from, &message, fd, err);

	if (type != MESSAGE_PROCEED)
		return type < 0 ? -1 : fail(err, "the runtime has gone");
	if (message.value)
		child->host_pid = message.value;
	return 0;
}

/* A change of credentials can undo this, so each is followed by it. */
static int hide(struct error *err)
{
	return prctl(PR_SET_DUMPABLE, 0) < 0 ? fail_errno(err, "become non-dumpable") : 0;
}

int report_birth(struct child *child, struct error *err)
{
	if ((child->indirect || child->entry->needs_adoption) &&
	    child_await(child, child->channel, NULL, err) < 0)
		return -1;
	return channel_send(child->channel, MESSAGE_BORN, 0, NULL, -1, err);
}

int take_stdio(struct child *child, struct error *err)
{
	const int *stdio = child->launch->options->stdio;
	int moved[3] = {-1, -1, -1};

	if (setsid() < 0)
		return fail_errno(err, "setsid");

	/* In two moves, since one of them may be another's place. */
	for (int fd = 0; stdio && fd < 3; fd++)
		if ((moved[fd] = fcntl(stdio[fd], F_DUPFD_CLOEXEC, 3)) < 0)
			return fail_errno(err, "take descriptor %d", fd);
	for (int fd = 0; stdio && fd < 3; fd++)
		if (dup2(moved[fd], fd) < 0)
			return fail_errno(err, "take descriptor %d", fd);
	return 0;
}

int enter_cgroup(struct child *child, struct error *err)
{
	const struct launch *launch = child->launch;

	if (cgroup_entry_join(child->entry, err) < 0 ||
	    namespaces_finish(launch->namespaces, launch->spec, launch->proc, err) < 0 ||
	    hide(err) < 0)
		return -1;
	return confine_place(launch->confinement, err);
}

/* Entering a user namespace changes no id, so until now we are still our caller to the host. */
static int take_root_ids(const struct child *child, struct error *err)
{
	/* A rootless caller's maps need have no root, and its own ids are in them. */
	if ((setresgid(0, 0, 0) < 0 || setresuid(0, 0, 0) < 0) &&
	    (errno != EINVAL || child->launch->host->privileged))
		return fail_errno(err, "become the user namespace's root");
	return hide(err);
}

int become_root(struct child *child, struct error *err)
{
	const struct namespaces *namespaces = child->launch->namespaces;

	return namespaces->user < 0 || namespaces->user_comes_last ? 0 : take_root_ids(child, err);
}

int enter_remap(struct child *child, struct error *err)
{
	const struct namespaces *namespaces = child->launch->namespaces;

	if (!namespaces->user_comes_last)
		return 0;
	if (setns(namespaces->user, CLONE_NEWUSER) < 0)
		return fail_errno(err, "enter the user namespace");
	return take_root_ids(child, err);
}

int open_terminal(struct child *child, struct error *err)
{
	const struct process *process = child->launch->process;
	AUTO_CLOSE int own_root = -1;
	AUTO_CLOSE int master = -1;
	struct terminal terminal;
	char name[32];

	if (!process->terminal)
		return 0;
	if (!child->launch->rootfs && (own_root = open("/", O_PATH | O_CLOEXEC)) < 0)
		return fail_errno(err, "open the root");
	if (terminal_open(own_root < 0 ? child->rootfs.root : own_root, process->console_size,
			  &terminal, err) < 0)
		return -1;
	master = terminal.master;
	child->terminal = terminal.peer;
	(void)snprintf(name, sizeof(name), "/dev/pts/%u", terminal.number);
	return channel_send(child->channel, MESSAGE_TERMINAL, 0, name, master, err);
}

int adopt_terminal(struct child *child, struct error *err)
{
	if (child->terminal < 0)
		return stdio_replace_null(child->launch->host->privileged &&
						  child->launch->namespaces->user < 0,
					  err);
	return terminal_adopt(child->terminal, child->launch->process->user.uid, err);
}

/* Before the working directory is resolved, where /proc/self/fd could lead to the host. */
int close_strays(struct child *child, struct error *err)
{
	const struct launch *launch = child->launch;
	const int keep[] = {child->channel, launch->gate,
			    launch->stand_in ? launch->stand_in->kept : -1};
	int first = 3 + (int)launch->options->extra_fds;

	child->rootfs.root = -1;
	if (fd_close_others(first, keep, ARRAY_SIZE(keep)) < 0)
		return fail_errno(err, "close stray descriptors");
	return 0;
}

int enter_working_directory(struct child *child, struct error *err)
{
	const char *cwd = child->launch->process->cwd;
	char path[PATH_MAX];

	if (chdir(cwd) < 0)
		return fail_errno(err, "chdir to cwd (\"%s\") set in config.json failed", cwd);

	/* getcwd() fails for a directory that the root does not lead to. */
	if (!getcwd(path, sizeof(path)))
		return fail(err, "process.cwd: \"%s\" leads outside the container's root", cwd);
	return 0;
}

static int load_filters(struct child *child, struct error *err)
{
	struct filter_listeners listeners = {-1, -1};

	if (confine_filter(child->launch->confinement, &listeners, err) < 0)
		return -1;

	/* Sent before any other call, which could be one that waits for the listener. */
	if ((listeners.agent >= 0 && channel_send(child->channel, MESSAGE_AGENT_LISTENER, 0, NULL,
						  listeners.agent, err) < 0) ||
	    (listeners.denials >= 0 && channel_send(child->channel, MESSAGE_DENIAL_LISTENER, 0,
						    NULL, listeners.denials, err) < 0))
		return -1;
	fd_close(&listeners.agent);
	fd_close(&listeners.denials);
	return 0;
}

static void exit_on_signal(int number)
{
	_exit(128 + number);
}

/* The kernel drops a signal to pid 1 that it has no handler for. exec() takes these away. */
static int prepare_signals(const struct child *child, struct error *err)
{
	static const int ending[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

	if (process_reset_signals(err) < 0)
		return -1;
	for (size_t i = 0; child->launch->gate >= 0 && i < ARRAY_SIZE(ending); i++)
		if (signal(ending[i], exit_on_signal) == SIG_ERR)
			return fail_errno(err, "handle signal %d", ending[i]);
	return 0;
}

/* What a change of credentials resets. */
static int settle_after_credentials(const struct launch *launch, struct error *err)
{
	if (launch->options->dies_with_caller && prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
		return fail_errno(err, "tie the process to its caller");

	/*
	 * Only root can join the namespaces of a process that is not dumpable. A rootless one that
	 * waits at the gate, alone in them, holds nothing that its owner lacks.
	 */
	if (launch->host->uid != 0 && launch->gate >= 0 && !launch->namespaces->join_count &&
	    prctl(PR_SET_DUMPABLE, 1) < 0)
		return fail_errno(err, "let the owner reach the process");
	return 0;
}

/*
 * A filter is loaded as late as can be, so that it need not allow what we do. Without
 * no_new_privs that is before the credentials, since loading it then takes CAP_SYS_ADMIN.
 */
int drop_privilege(struct child *child, struct error *err)
{
	const struct launch *launch = child->launch;
	bool filters_last = launch->process->no_new_privileges;

	/* Root may enter a directory that the user may not, and the other way round. */
	bool entered = enter_working_directory(child, err) == 0;

	if (!entered && err->code != EACCES)
		return -1;
	child->env = program_environment(launch->arena, launch->process);
	if (prepare_signals(child, err) < 0 || confine_limit(launch->confinement, err) < 0 ||
	    (!filters_last && load_filters(child, err) < 0) ||
	    confine_credentials(launch->confinement, err) < 0 ||
	    settle_after_credentials(launch, err) < 0 ||
	    (!entered && enter_working_directory(child, err) < 0))
		return -1;

	/* A job's program may be a file that is yet to be put there. */
	if (!launch->options->fails_as_program && launch->process->args.count &&
	    !(child->program = program_find(launch->arena, launch->process, err)))
		return -1;
	return filters_last ? load_filters(child, err) : 0;
}
