#include "container/deadline.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "launch/channel.h"

/*
 * Lets go of all that the caller could wait on or signal. Returns a descriptor for SIGTERM, which
 * is a service manager's notice that we are to be killed.
 */
static int detach(int pidfd, int report, struct error *err)
{
	sigset_t signals;
	int notice;

	log_set_sink(NULL, LOG_LEVEL_ERROR);
	on_out_of_memory(NULL);
	prctl(PR_SET_NAME, "redoubt-watch");
	sigfillset(&signals);
	if (sigprocmask(SIG_BLOCK, &signals, NULL) < 0)
		return fail_errno(err, "block signals");
	if (setsid() < 0 || chdir("/") < 0 || fd_close_others(0, (int[]){pidfd, report}, 2) < 0)
		return fail_errno(err, "detach from the caller");
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	notice = signalfd(-1, &signals, SFD_CLOEXEC);
	return notice < 0 ? fail_errno(err, "listen for SIGTERM") : notice;
}

/* Only init's own end counts, so a wait that fails ends the container early rather than never. */
static bool ends_in_time(int pidfd, int notice, uint64_t deadline)
{
	struct pollfd events[] = {{.fd = pidfd, .events = POLLIN},
				  {.fd = notice, .events = POLLIN}};

	return poll_until(events, ARRAY_SIZE(events), deadline) > 0 && events[0].revents;
}

static _Noreturn void watch(const struct container *container, uint64_t deadline, int report)
{
	int pidfd = container->init.pidfd;
	struct error err, ignored;
	int notice = detach(pidfd, report, &err);

	if (notice < 0) {
		channel_send(report, MESSAGE_FAILED, err.code, err.text, -1, &ignored);
		_exit(1);
	}
	if (channel_send(report, MESSAGE_READY, 0, NULL, -1, &ignored) < 0)
		_exit(1);
	fd_close(&report);
	if (!ends_in_time(pidfd, notice, deadline) || !container->summary.own_pid_namespace) {
		pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
		cgroup_signal(&container->summary.cgroup, SIGKILL, &ignored);
	}
	_exit(0);
}

static int spawn_watcher(const struct container *container, uint64_t deadline, struct error *err)
{
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;
	AUTO_CLOSE int watcher = -1;
	struct message message;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "make a pipe");
	reader = ends[0];
	writer = ends[1];
	pid = fork();
	if (pid < 0)
		return fail_errno(err, "fork");
	if (pid == 0)
		watch(container, deadline, writer);
	fd_close(&writer);

	/* Its report comes later, and so proves that the pid was still its own. */
	watcher = pidfd_open(pid, 0);
	if (watcher < 0)
		return fail_errno(err, "open its pidfd");
	switch (channel_receive(reader, &message, NULL, err)) {
	case MESSAGE_READY:
		return fd_take(&watcher);
	case -1:
		return -1;
	default:
		return fail_code(err, ECHILD, "it ended before it was ready");
	}
}

int deadline_watch(const struct container *container, uint64_t milliseconds, struct error *err)
{
	uint64_t deadline = milliseconds > NO_DEADLINE / NS_PER_MS
				    ? NO_DEADLINE
				    : deadline_after(milliseconds * NS_PER_MS);
	int watcher = spawn_watcher(container, deadline, err);

	return watcher < 0 ? fail_context(err, "start the deadline's watcher") : watcher;
}
