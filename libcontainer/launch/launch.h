/* Starts a process in a container: its first one, or another. See channel.h for the protocol. */
#pragma once

#include "launch/order.h"

/* Returns when the process is confined and one step from its exec. After a failure it is gone. */
int launch_process(const struct launch *launch, struct workload *workload, struct error *err);

/* Hands the process to its callers: the pid file, and the sockets that asked for it. */
int launch_announce(const struct workload_options *options, const struct workload *workload,
		    bool is_init, struct error *err);

/* Hands over the master of a terminal that the launch did not make. */
int launch_send_terminal(const char *console_socket, int master, struct error *err);

/* Lets it go on to wait behind its gate, where it outlives the caller. */
int launch_park(struct workload *workload, struct error *err);
