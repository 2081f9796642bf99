/* Staying beside the workload as its parent, to report how it ends and to end it. */
#pragma once

#include "gvisor/guest/become.h"

/* The workload's descriptors are those below the channel. */
_Noreturn void supervise(const struct workload_order *order, int channel);
