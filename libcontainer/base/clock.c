#include "base/clock.h"

#include <time.h>

uint64_t clock_now(void)
{
	struct timespec now = {0};

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t deadline_after(uint64_t nanoseconds)
{
	uint64_t deadline;

	return __builtin_add_overflow(clock_now(), nanoseconds, &deadline) ? NO_DEADLINE : deadline;
}

int poll_until(struct pollfd *fds, size_t count, uint64_t deadline)
{
	int ready;

	do {
		uint64_t now = clock_now();
		uint64_t left = deadline > now ? deadline - now : 0;
		struct timespec timeout = {(time_t)(left / NS_PER_SECOND),
					   (long)(left % NS_PER_SECOND)};

		ready = ppoll(fds, count, deadline == NO_DEADLINE ? NULL : &timeout, NULL);
	} while (ready < 0 && errno == EINTR);
	return ready;
}

static int days_in_year(int year)
{
	return 365 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* Counts the days itself, since gmtime() reads the time zone's file even for UTC. */
const char *clock_timestamp(struct arena *arena)
{
	int month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
	struct timespec now = {0};
	int year = 1970;
	int month = 0;
	int second;
	int day;

	clock_gettime(CLOCK_REALTIME, &now);
	day = (int)(now.tv_sec / 86400);
	second = (int)(now.tv_sec % 86400);
	while (day >= days_in_year(year))
		day -= days_in_year(year++);
	month_days[1] += days_in_year(year) - 365;
	while (month < 11 && day >= month_days[month])
		day -= month_days[month++];
	return arena_printf(arena, "%04d-%02d-%02dT%02d:%02d:%02d.%09ldZ", year, month + 1, day + 1,
			    second / 3600, second / 60 % 60, second % 60, now.tv_nsec);
}
