#include "launch/workload.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "launch/channel.h"

#define REAPING_GAP (100 * NS_PER_MS)
#define PATIENCE (10 * NS_PER_SECOND)

void workload_reap_others(const struct workload *workload)
{
	for (;;) {
		siginfo_t child = {0};

		if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 || !child.si_pid ||
		    child.si_pid == workload->pid || process_reap(child.si_pid) < 0)
			return;
	}
}

int workload_await_end(const struct workload *workload, uint64_t deadline)
{
	for (;;) {
		int ended = process_await_end(workload->pidfd,
					      MIN(deadline, deadline_after(REAPING_GAP)));
		int takes_orphans = 0;

		if (ended || clock_now() >= deadline)
			return ended;
		if (prctl(PR_GET_CHILD_SUBREAPER, &takes_orphans) == 0 && takes_orphans)
			workload_reap_others(workload);
	}
}

int workload_wait(struct workload *workload)
{
	struct message message;
	struct error ignored;
	struct rusage used;
	int status;

	if (TEMP_FAILURE_RETRY(wait4(workload->pid, &status, __WALL, &used)) < 0)
		return -1;
	workload->peak_rss_bytes = (uint64_t)used.ru_maxrss * 1024;
	workload->pid = 0;

	/* Pid 1 cannot die of the signal that ended its child, so a reaper tells of it. */
	if (fd_has_input(workload->channel) &&
	    channel_receive(workload->channel, &message, NULL, &ignored) == MESSAGE_ENDED)
		return message.value;
	return status;
}

void workload_close(struct workload *workload)
{
	fd_close(&workload->pidfd);
	fd_close(&workload->terminal);
	fd_close(&workload->denials);
	fd_close(&workload->root);
	fd_close(&workload->network);
	for (int i = 0; i < HOLD_MOUNTS; i++)
		fd_close(&workload->handed[i]);
	fd_close(&workload->channel);
}

int workload_release(struct workload *workload, struct error *err)
{
	struct message message;
	int type = MESSAGE_LOG;

	if (channel_send(workload->channel, MESSAGE_PROCEED, workload->pid, NULL, -1, err) < 0)
		return -1;
	while (type == MESSAGE_LOG)
		type = channel_receive(workload->channel, &message, NULL, err);
	if (type == MESSAGE_CLOSED)
		fd_close(&workload->channel);
	return type < 0 ? -1 : 0;
}

void workload_abort(struct workload *workload)
{
	/* It is our child and not reaped, so the pid is still its own. */
	if (workload->pid > 0 && kill(workload->pid, SIGKILL) == 0 &&
	    (workload->pidfd < 0 || workload_await_end(workload, deadline_after(PATIENCE)) != 0))
		process_reap(workload->pid);
	workload->pid = 0;
	workload_close(workload);
}
