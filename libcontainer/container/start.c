/* `start`, and the watcher that a deadline leaves behind. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "container/audit.h"
#include "launch/gate.h"
#include "launch/launch.h"

/* Only init's own end counts. SIGTERM is a service manager's notice that we are to be killed. */
static bool ends_in_time(int pidfd, uint64_t deadline)
{
	struct pollfd events[] = {{.fd = pidfd, .events = POLLIN}, {.events = POLLIN}};
	sigset_t notice;

	sigemptyset(&notice);
	sigaddset(&notice, SIGTERM);
	events[1].fd = signalfd(-1, &notice, SFD_CLOEXEC);
	return events[1].fd >= 0 && poll_until(events, ARRAY_SIZE(events), deadline) > 0 &&
	       events[0].revents;
}

/*
 * It lets go of all that its caller could wait on or signal. Whatever goes wrong here ends the
 * container early rather than never.
 */
static _Noreturn void watch(const struct container *container, uint64_t deadline)
{
	int pidfd = container->init.pidfd;
	struct error ignored;
	sigset_t all;

	log_set_sink(NULL, LOG_LEVEL_ERROR);
	on_out_of_memory(NULL);
	sigfillset(&all);
	prctl(PR_SET_NAME, "redoubt-watch");
	if (sigprocmask(SIG_BLOCK, &all, NULL) < 0 || setsid() < 0 || chdir("/") < 0 ||
	    fd_close_others(0, &pidfd, 1) < 0 || !ends_in_time(pidfd, deadline) ||
	    !container->summary.own_pid_namespace) {
		pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
		cgroup_signal(&container->summary.cgroup, SIGKILL, &ignored);
	}
	_exit(0);
}

static int start_watcher(const struct container *container, uint64_t milliseconds,
			 struct error *err)
{
	uint64_t deadline = milliseconds > NO_DEADLINE / NS_PER_MS
				    ? NO_DEADLINE
				    : deadline_after(milliseconds * NS_PER_MS);
	pid_t pid = fork();

	if (pid == 0)
		watch(container, deadline);
	return pid < 0 ? fail_errno(err, "start the deadline's watcher") : 0;
}

static int check_startable(struct container *container, struct error *err)
{
	switch (container_status(container, err)) {
	case CONTAINER_CREATED:
		return 0;
	case CONTAINER_RUNNING:
		return fail(err, "cannot start an already running container");
	case CONTAINER_PAUSED:
		return fail(err, "cannot start a container in the paused state");
	case CONTAINER_CREATING:
	case CONTAINER_STOPPED:
		return fail(err, "cannot start a container that has stopped");
	default:
		return -1;
	}
}

static int prepare(struct container *container, struct error *err)
{
	const struct setup *setup = container_setup(container, err);

	if (!setup || container_audit_start(container, err) < 0)
		return -1;
	if (!setup->hardening.deadline_ms || setup->transient)
		return 0;
	return start_watcher(container, setup->hardening.deadline_ms, err);
}

/* The specification has a container stopped when its poststart hook fails. */
static int run_poststart_hooks(struct container *container, struct error *err)
{
	const struct hook_context context = {
		.state = container_oci_state(container, CONTAINER_RUNNING),
		.directory = container->summary.bundle,
		.container = -1,
	};
	struct error ignored;

	if (hooks_run(&container->setup->spec, HOOK_POSTSTART, &context, err) == 0)
		return 0;
	if (container_signal(container, SIGKILL, true, &ignored) == 0)
		process_await_end(container->init.pidfd, deadline_after(10 * NS_PER_SECOND));
	return -1;
}

int container_start(struct container *container, struct error *err)
{
	bool by_creator = container->init.channel >= 0;
	bool needs_setup;

	if (!by_creator &&
	    (container_lock(container, err) < 0 || check_startable(container, err) < 0))
		return -1;
	needs_setup = container->summary.needs_setup;
	if ((needs_setup && prepare(container, err) < 0) ||
	    (by_creator ? launch_release(&container->init, err) : gate_open(container->dir, err)) <
		    0)
		return -1;
	if (!container->transient)
		container_unlock(container);
	return needs_setup ? run_poststart_hooks(container, err) : 0;
}
