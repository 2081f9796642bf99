/*
 * The keeper works outside the container's limits, so it limits itself: after a burst it takes no
 * more than a share of one CPU, and the calls that it is to answer wait their turn.
 */
#pragma once

#include "base/clock.h"

#define RATION_BURST (200 * NS_PER_MS) /* of CPU time */
#define RATION_DIVISOR 20	       /* 5% */

/* All zeroes has its whole burst. */
struct ration {
	uint64_t cpu_time;   /* as last charged */
	uint64_t paid_until; /* on a clock that is a burst's worth ahead */
};

/* Charges the CPU time since the last call, and returns the moment from which work may go on. */
uint64_t ration_charge(struct ration *ration, uint64_t cpu_time, uint64_t now);

/* All that this process and its reaped children have used. */
uint64_t ration_cpu_time(void);
