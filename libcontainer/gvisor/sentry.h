/*
 * Calls to gVisor's kernel, on the socket that runsc's own commands use: one JSON object each way,
 * and descriptors with the first byte. Only stand-ins make them.
 */
#pragma once

#include "gvisor/requests.h"
#include "gvisor/runsc.h"

/* Starts another guest program, and returns its pid on gVisor's kernel. */
pid_t sentry_exec(const struct guest_start *guest, struct error *err);

/* The numbers are gVisor's. */
enum signal_reach {
	REACH_PROCESS,
	REACH_EVERY_PROCESS,
	REACH_FOREGROUND, /* of the terminal that this guest program was started with */
};

/* The pid 0 is the first guest program. */
int sentry_signal(pid_t pid, int signal, enum signal_reach reach, struct error *err);

/*
 * Sets those limits that are not 0 in gVisor's own cgroup; see guest/limits.h. Those on memory and
 * CPU are the host's to enforce, and are there for programs that size themselves by them.
 */
int sentry_set_limits(const int64_t limits[REQUEST_LIMITS], struct error *err);
