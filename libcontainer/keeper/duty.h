/* The keeper's own side: one loop, from its birth until the container has ended. */
#pragma once

#include "keeper/charge.h"
#include "keeper/tally.h"

/* `creator` is its first connection, and `door` the socket that later commands connect to.
 * `attempts_file` is as in hearing.h. */
_Noreturn void duty_run(const struct charge *charge, struct tally *tally, int creator, int door,
			int attempts_file);
