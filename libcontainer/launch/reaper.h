/* A pid 1 that only reaps orphans and passes signals on, so that the program need not be pid 1. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/*
 * Forks, and returns only in the child. The parent sends STARTED on the channel and, when the
 * child has ended, ENDED; its own exit then ends every other process of the namespace.
 */
int reaper_fork(int channel, bool has_terminal, struct error *err);
