/* What would put a container before the host's other work, whatever its limits are. */
#include <linux/ioprio.h>
#include <linux/sched.h>
#include <sys/resource.h>

#include "policy/engines.h"
#include "policy/steps.h"

#define LOWEST_KILLABLE_SCORE (-999)
#define RLIMIT_NICE_FOR_ZERO 20 /* a higher one allows a negative nice value */

static void refuse_realtime(const struct pass *pass, const char *request)
{
	if (request && pass->policy->kernel.restricted && !pass->policy->kernel.allow_realtime)
		pass_refuse(pass, TURN_ON("kernel.allow_realtime"),
			    "real-time priority (%s), which can starve the host", request);
}

static void refuse_priority(const struct pass *pass, const char *request)
{
	if (request && pass->policy->kernel.no_priority)
		pass_refuse(pass, TURN_OFF("kernel.no_priority", "leave it out"),
			    "%s, as a claim to more than an even share of the host", request);
}

/* A real-time task is outside the CPU limit, and can starve the host. */
static const char *realtime_request(const struct process *process)
{
	int scheduler = process->scheduler ? process->scheduler->policy : SCHED_NORMAL;

	if (scheduler == SCHED_FIFO || scheduler == SCHED_RR || scheduler == SCHED_DEADLINE)
		return "process.scheduler";
	if (process->io_priority && process->io_priority->io_class == IOPRIO_CLASS_RT)
		return "process.ioPriority";
	FOR_EACH(limit, &process->rlimits)
		if (limit->type == RLIMIT_RTPRIO && limit->hard)
			return "RLIMIT_RTPRIO";
	return NULL;
}

static const char *nice_request(const struct process *process)
{
	if (process->scheduler && process->scheduler->nice < 0)
		return "a negative nice value";
	FOR_EACH(limit, &process->rlimits)
		if (limit->type == RLIMIT_NICE && limit->hard > RLIMIT_NICE_FOR_ZERO)
			return "an RLIMIT_NICE above 20";
	return NULL;
}

/* The kubelet sends a low score unasked, and without one a process inherits its engine's. */
static void raise_oom_score(const struct pass *pass, const struct spec *spec,
			    struct optional_i64 *score)
{
	bool as_any_other = pass->policy->kernel.no_priority && !is_pause_container(spec);
	int64_t lowest = as_any_other ? 0 : LOWEST_KILLABLE_SCORE;
	int64_t now = score->set ? score->value : pass->facts ? pass->facts->oom_score_adj : 0;

	if (now >= lowest || !(as_any_other || pass->policy->kernel.restricted))
		return;
	*score = (struct optional_i64){lowest, true};
	pass_note(pass, as_any_other ? "kernel.no_priority" : "kernel.restricted",
		  "oomScoreAdj is %d, so that the kernel can kill it when memory runs out",
		  (int)lowest);
}

void restrict_process_priority(const struct pass *pass, const struct spec *spec,
			       struct process *process)
{
	refuse_realtime(pass, realtime_request(process));
	refuse_priority(pass, nice_request(process));
	raise_oom_score(pass, spec, &process->oom_score_adj);
}

void restrict_cgroup_priority(const struct pass *pass, struct resources *resources,
			      const struct intel_rdt *rdt)
{
	const char *io_class = pairs_get(&resources->unified, "io.prio.class");

	if (resources->cpu.realtime_runtime.value)
		refuse_realtime(pass, "cpu.realtimeRuntime");
	if (io_class && strstr(io_class, "-rt"))
		refuse_realtime(pass, "io.prio.class");
	else if (io_class)
		refuse_priority(pass, "the cgroup file io.prio.class");
	if (resources->memory.disable_oom_killer.value)
		refuse_priority(pass, "a disabled OOM killer");
	if (resources->network.class_id.value || resources->network.priorities.count)
		refuse_priority(pass, "a class or priority for its network traffic");
	if (rdt)
		refuse_priority(pass, "a share of the processor's cache (intelRdt)");
	if (pass->policy->kernel.no_priority && resources->memory.reservation.value) {
		resources->memory.reservation = (struct optional_i64){0};
		pass_note(pass, "kernel.no_priority", "no memory is reserved for the container");
	}
}
