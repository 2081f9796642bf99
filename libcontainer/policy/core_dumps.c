/* Core dumps, which the host's crash handler would read as root and write to the host's disk. */
#include <sys/resource.h>

#include "policy/steps.h"

/* The kernel runs a crash handler even under a limit of 0, but not under one of 1. */
#define NOT_EVEN_A_HANDLER 1

/* The hard limit that the config gives; 0 where it gives none. */
static uint64_t configs_limit(const struct spec *spec)
{
	if (spec->process)
		FOR_EACH(limit, &spec->process->rlimits)
			if (limit->type == RLIMIT_CORE)
				return limit->hard;
	return 0;
}

/* Without a handler, a core is a file in the container like any other. */
void avoid_crash_handler(const struct pass *pass, const struct spec *spec,
			 struct hardening *hardening)
{
	const struct policy *policy = pass->policy;

	hardening->syscalls.pins_core_limit =
		pass->facts->has_crash_handler &&
		(policy->kernel.no_core_dumps || configs_limit(spec) <= NOT_EVEN_A_HANDLER);
}

void forbid_core_dumps(const struct pass *pass, const struct spec *spec, struct process *process)
{
	bool may_dump_core = pass->facts ? pass->facts->may_dump_core : configs_limit(spec);
	uint64_t most = may_dump_core ? NOT_EVEN_A_HANDLER : 0;
	struct resource_limits limits = {0}; /* a copy: an exec may share the container's */

	if (!pass->policy->kernel.no_core_dumps && !pass->hardening->syscalls.pins_core_limit)
		return;
	FOR_EACH(limit, &process->rlimits)
		if (limit->type != RLIMIT_CORE)
			*list_add(pass->arena, &limits) = *limit;
	*list_add(pass->arena, &limits) = (struct resource_limit){RLIMIT_CORE, most, most};
	process->rlimits = limits;
	if (pass->policy->kernel.no_core_dumps)
		pass_note(pass, "kernel.no_core_dumps", "a crash leaves no core file on the host");
	else
		pass_note(
			pass, "kernel.allow_crash_handler",
			"no core dump goes to the host's crash handler, since the config asks for "
			"none with RLIMIT_CORE");
}
