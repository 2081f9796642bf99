/* The child's set-up, in order. A step that fails ends it, and the runtime hears why. */
#include "launch/child.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "launch/program.h"
#include "launch/reaper.h"
#include "launch/report.h"
#include "launch/steps.h"

enum { EXEC_FAILED = 255, NOT_EXECUTABLE = 126, NOT_FOUND = 127 };

static int schedule(struct child *child, struct error *err)
{
	return confine_schedule(child->launch->confinement, err);
}

static int label(struct child *child, struct error *err)
{
	return confine_label(child->launch->confinement, child->launch->proc, err);
}

static int join_keyring(struct child *child, struct error *err)
{
	return confine_keyring(child->launch->confinement, child->launch->proc, err);
}

/* Until the runtime has recorded this process, its going away must end it. */
static int report_ready(struct child *child, struct error *err)
{
	const struct stand_in *stand_in = child->launch->stand_in;

	if (stand_in && stand_in->prepare(stand_in->context, err) < 0)
		return -1;
	if (channel_send(child->channel, MESSAGE_READY, 0, NULL, -1, err) < 0)
		return -1;
	return child_await(child, child->channel, NULL, err);
}

static int report_root(struct child *child, struct error *err)
{
	int root = child->launch->options->report_root ? child->rootfs.root : -1;

	return channel_send(child->channel, MESSAGE_ROOT, 0, NULL, root, err);
}

/* Without root, nobody else could open it: this process is not dumpable. */
static int report_network(struct child *child, struct error *err)
{
	AUTO_CLOSE int network = -1;

	if (!child->launch->options->has_proxy)
		return 0;
	network = openat(child->launch->proc, "self/ns/net", O_RDONLY | O_CLOEXEC);
	if (network < 0)
		return fail_errno(err, "open the network namespace");
	return channel_send(child->channel, MESSAGE_NETWORK, 0, NULL, network, err);
}

static int wait_at_gate(struct child *child, struct error *err)
{
	int gate = child->launch->gate;

	if (gate < 0)
		return 0;
	fd_replace(&child->channel, gate);
	child_report_to(gate);
	log_set_sink(NULL, LOG_LEVEL_ERROR);
	return child_await(child, gate, NULL, err);
}

static int run_start_hooks(struct child *child, struct error *err)
{
	struct hook_context context = {
		.state = child->launch->state, .env = child->env.items, .container = -1};

	context.state.status = "created";
	context.state.pid = child->host_pid;
	return hooks_run(child->launch->spec, HOOK_START_CONTAINER, &context, err);
}

static child_step *const first_process_steps[] = {
	report_birth,
	take_stdio,
	enter_cgroup,
	gather_rootfs, /* with the caller's ids, which reach the host's files */
	act_as_container_root,
	mount_rootfs,
	enter_network, /* which a sysfs would show */
	furnish_rootfs,
	run_create_hooks,
	set_up_namespaces,
	enter_rootfs, /* from here on, paths are the image's */
	report_network,
	schedule,
	label,
	enter_remap, /* from here on, the host's root is given up */
	take_over_mounts,
	report_root,
	forbid_namespaces,
	join_keyring,
	adopt_terminal,
	close_strays,
	drop_privilege,
	report_ready,
	wait_at_gate,
	run_start_hooks,
	NULL,
};

static child_step *const later_process_steps[] = {
	report_birth, /* it is born in the container's namespaces */
	take_stdio,   enter_cgroup,   schedule,
	label,	      become_root,    enter_remap, /* from here on, the host's root is given up */
	join_keyring, open_terminal,  adopt_terminal,
	close_strays, drop_privilege, /* from here on, it is confined */
	report_ready, NULL,
};

/* The program has begun as far as callers know, so this goes where its own complaints would. */
static _Noreturn void fail_as_program(const struct child *child, const struct error *err)
{
	struct arena *arena = child->launch->arena;
	const char *line = arena_printf(arena, "%s\n", text_printable(arena, err->text));

	fd_write_all(STDERR_FILENO, line, strlen(line));
	if (!child->launch->options->fails_as_program)
		_exit(EXEC_FAILED);
	_exit(err->code == ENOENT ? NOT_FOUND : NOT_EXECUTABLE);
}

static _Noreturn void execute(struct child *child)
{
	const struct launch *launch = child->launch;
	struct process process = *launch->process;
	struct error err;

	if (launch->stand_in) {
		launch->stand_in->run(launch->stand_in->context, child->channel, &err);
		child_fail(&err);
	}
	if (launch->options->under_reaper) {
		/* These may lie in the command line, which the reaper wipes. */
		process.args = strings_copy(launch->arena, &process.args);
		process.env = child->env = strings_copy(launch->arena, &child->env);
		if (reaper_fork(child->channel, process.terminal, &err) < 0)
			child_fail(&err);
	}
	if (launch->options->fails_as_program) {
		child->program = program_find(launch->arena, &process, &err);
		if (!child->program)
			fail_as_program(child, &err);
	}
	if (!child->program)
		_exit(0);
	execve(child->program, (char *const *)process.args.items, (char *const *)child->env.items);
	error_set_errno(&err, "exec %s", child->program);
	fail_as_program(child, &err);
}

void child_run(const struct launch *launch, const struct cgroup_entry *entry, int channel,
	       bool indirect)
{
	struct child child = {.launch = launch,
			      .entry = entry,
			      .channel = channel,
			      .indirect = indirect,
			      .rootfs.root = -1,
			      .terminal = -1};
	struct error err;

	for (child_step *const *step = launch->rootfs ? first_process_steps : later_process_steps;
	     *step; step++) {
		if ((*step)(&child, &err) < 0) {
			rootfs_abandon(&child.rootfs);
			child_fail(&err);
		}
	}
	execute(&child);
}
