#include "launch/workload.h"

#include <signal.h>

#include "base/fd.h"
#include "base/process.h"
#include "launch/channel.h"

int workload_wait(struct workload *workload)
{
	int status = process_reap(workload->pid);
	struct message message;
	struct error ignored;

	if (status < 0)
		return -1;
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
	if (workload->pid > 0 && kill(workload->pid, SIGKILL) == 0)
		process_reap(workload->pid);
	workload->pid = 0;
	workload_close(workload);
}
