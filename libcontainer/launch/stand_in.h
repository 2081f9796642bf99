/*
 * Where another kernel runs the workload, the launched process never executes a program. It stays
 * as the workload's stand-in on the host, and its caller treats it as it would the program: it
 * takes the signals, ends as the program ends, and speaks as a reaper does (see channel.h).
 */
#pragma once

#include "base/error.h"

struct stand_in {
	void *context;
	int kept; /* a descriptor that the sweep of strays leaves open, or -1 */

	/* Confined, and before the runtime hears that the process is ready. */
	int (*prepare)(void *context, struct error *err);

	/* Where the program would be executed. It owns the channel, and returns only on failure. */
	void (*run)(void *context, int channel, struct error *err);
};
