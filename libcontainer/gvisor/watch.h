/* A stand-in's state, which its two files share: attendant.c starts a program, watch.c follows it.
 */
#pragma once

#include "gvisor/orders.h"
#include "gvisor/sentry.h"

struct attendant {
	struct stand_in stand_in;
	struct guest_request request;
	struct workload_options options;
	struct order_plan order;
	const char *program; /* its file, once it has been looked up */

	struct optional_bool host_network;
	int64_t limits[REQUEST_LIMITS]; /* 0 where none was ever set */
	int signals;			/* a signalfd for all of them */
	int guest;			/* the channel to the guest program, once it runs */
	pid_t sentry;			/* on the host; known to the first stand-in alone */
	struct optional_u32 sentry_status;
	pid_t guest_pid, program_pid; /* on gVisor's kernel, where 0 is the first process */
};

/* False at the end of the channel. Counts what the report tells of, if anything. */
bool watch_read_report(struct attendant *self, struct guest_report *report);

/* Acts on the signals and requests that are waiting. */
int watch_take_signals(struct attendant *self, struct error *err);

/* Follows the program to its end, and returns its wait status. */
int watch_until_end(struct attendant *self);

/* Writes a line where the program's own complaints go. */
void watch_complain(const struct attendant *self, const char *text);
