/* Time: deadlines on the monotonic clock, and timestamps. */
#pragma once

#include <poll.h>
#include <stdint.h>

#include "base/arena.h"

#define NS_PER_MS ((uint64_t)1000000)
#define NS_PER_SECOND (1000 * NS_PER_MS)
#define NO_DEADLINE UINT64_MAX

/* Monotonic nanoseconds. */
uint64_t clock_now(void);

/* The moment that many nanoseconds from now; NO_DEADLINE where that would overflow. */
uint64_t deadline_after(uint64_t nanoseconds);

/* poll() that goes on after a signal. Returns the count of ready entries, 0 at the deadline. */
int poll_until(struct pollfd *fds, size_t count, uint64_t deadline);

/* The time of day in RFC 3339, in UTC, with nanoseconds. */
const char *clock_timestamp(struct arena *arena);
