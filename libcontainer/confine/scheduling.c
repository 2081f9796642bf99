#include "confine/scheduling.h"

#include <linux/ioprio.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number.h"
#include "confine/confinement.h"

#define MAX_CPUS 8192
#define MAX_NODES 1024
#define BITS_PER_LONG (8 * sizeof(long))

/* The kernel's struct sched_attr, whose header clashes with libc's. */
struct scheduler_attributes {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
	uint32_t least_utilization, most_utilization;
};

static int join_flags(const struct constants *flags)
{
	int joined = 0;

	FOR_EACH(flag, flags)
		joined |= *flag;
	return joined;
}

static int set_affinity(const char *cpus, struct error *err)
{
	unsigned long mask[MAX_CPUS / BITS_PER_LONG] = {0};

	if (!parse_bit_list(cpus, mask, MAX_CPUS))
		return fail(err, "execCPUAffinity: \"%s\" is no list of CPUs", cpus);
	if (syscall(SYS_sched_setaffinity, 0, sizeof(mask), mask) < 0)
		return fail_errno(err, "execCPUAffinity: set the CPU affinity to %s", cpus);
	return 0;
}

int scheduling_set_initial_affinity(const struct confine_request *request, struct error *err)
{
	const char *cpus = request->process->exec_cpu_affinity.initial;

	return request->is_exec && cpus ? set_affinity(cpus, err) : 0;
}

/* A container does not inherit its caller's pinning. The kernel narrows the mask to the cpuset. */
static int set_final_affinity(const struct confine_request *request, struct error *err)
{
	const struct cpu_affinity *affinity = &request->process->exec_cpu_affinity;
	unsigned long all[MAX_CPUS / BITS_PER_LONG];

	if (request->is_exec && affinity->final)
		return set_affinity(affinity->final, err);
	if (request->is_exec && affinity->initial)
		return 0;
	memset(all, 0xff, sizeof(all));
	if (syscall(SYS_sched_setaffinity, 0, sizeof(all), all) < 0)
		log_warning("the caller's CPU affinity stays: %s", errno_text(errno));
	return 0;
}

static int set_memory_policy(const struct memory_policy *policy, struct error *err)
{
	const struct named_value *mode = named_value_find(memory_policy_mode_names, policy->mode);
	unsigned long nodes[MAX_NODES / BITS_PER_LONG] = {0};

	if (!mode || (policy->nodes && !parse_bit_list(policy->nodes, nodes, MAX_NODES)))
		return fail(err, "linux.memoryPolicy: invalid memory policy");
	/* The kernel reads one bit fewer than it is told. */
	if (syscall(SYS_set_mempolicy, mode->value | join_flags(&policy->flags), nodes,
		    MAX_NODES + 1UL) < 0)
		return fail_errno(err, "set the memory policy %s", policy->mode);
	return 0;
}

int confine_place(const struct confinement *confinement, struct error *err)
{
	const struct platform *platform = &confinement->request.spec->platform;
	const struct io_priority *io = confinement->request.process->io_priority;

	if (set_final_affinity(&confinement->request, err) < 0)
		return -1;
	if (io && syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0,
			  io->io_class << IOPRIO_CLASS_SHIFT | io->priority) < 0)
		return fail_errno(err, "set the I/O priority");
	if (platform->memory_policy && set_memory_policy(platform->memory_policy, err) < 0)
		return -1;
	if (platform->personality && personality(platform->personality->domain) < 0)
		return fail_errno(err, "set the personality");
	return 0;
}

int confine_schedule(const struct confinement *confinement, struct error *err)
{
	const struct scheduler *scheduler = confinement->request.process->scheduler;
	struct scheduler_attributes attributes;

	if (!scheduler)
		return 0;
	attributes = (struct scheduler_attributes){
		.size = sizeof(attributes),
		.policy = scheduler->policy,
		.flags = join_flags(&scheduler->flags),
		.nice = scheduler->nice,
		.priority = scheduler->priority,
		.runtime = scheduler->runtime,
		.deadline = scheduler->deadline,
		.period = scheduler->period,
	};
	if (syscall(SYS_sched_setattr, 0, &attributes, 0) == 0)
		return 0;
	if (errno == EPERM && confinement->request.spec->platform.resources.cpu.cpus)
		return fail_code(err, EPERM,
				 "process scheduler can't be used together with AllowedCPUs");
	return fail_errno(err, "error setting scheduler");
}
