#include "launch/workload.h"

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
	fd_close(&workload->channel);
}
