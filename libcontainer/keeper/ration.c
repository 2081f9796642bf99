#include "keeper/ration.h"

#include <sys/param.h>
#include <sys/resource.h>

uint64_t ration_charge(struct ration *ration, uint64_t cpu_time, uint64_t now)
{
	const uint64_t credit = RATION_BURST * RATION_DIVISOR;
	uint64_t used = cpu_time - MIN(ration->cpu_time, cpu_time);

	ration->cpu_time += used;
	ration->paid_until = MAX(ration->paid_until, now) + used * RATION_DIVISOR;
	return ration->paid_until > now + credit ? ration->paid_until - credit : now;
}

static uint64_t used_by(int who)
{
	struct rusage usage = {0};

	getrusage(who, &usage);
	return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_SECOND +
	       (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

uint64_t ration_cpu_time(void)
{
	return used_by(RUSAGE_SELF) + used_by(RUSAGE_CHILDREN);
}
