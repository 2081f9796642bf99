/*
 * What the runtime asks of a container's first stand-in. A request is one queued signal, so it
 * waits in order while the container is paused or not yet started, and it has no answer.
 */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "spec/resources.h"

#define REQUEST_CARRIER SIGRTMAX
#define MOST_PIDS 4194304 /* the highest limit that Linux and gVisor take */

enum request_kind {
	REQUEST_PIDS, /* the limits, where -1 is none */
	REQUEST_MEMORY,
	REQUEST_CPU_PERIOD,
	REQUEST_CPU_QUOTA,
	REQUEST_LIMITS,
	REQUEST_HOST_NETWORK = REQUEST_LIMITS, /* whether to use the host's TCP/IP */
	REQUEST_SIGNAL,
	REQUEST_SIGNAL_ALL,
	REQUEST_KINDS,
};

struct request {
	enum request_kind kind;
	int64_t value;
};

/* `init` is a pidfd. The error is ESRCH where the process has ended. */
int request_send(int init, struct request request, struct error *err);

/* False for an ordinary signal. */
bool request_read(const struct signalfd_siginfo *signal, struct request *request);

/* One request for each of those limits that is set. Returns their count. */
size_t requests_for_limits(const struct resources *limits, struct request requests[REQUEST_LIMITS]);
