/* Core dumps, which the host's crash handler would write to the host's disk. */
#include <sys/resource.h>

#include "policy/steps.h"

/* The kernel runs a crash handler even under a limit of 0, but not under one of 1. */
#define NOT_EVEN_A_HANDLER 1

static bool allows_handler_limit(const struct pass *pass, const struct spec *spec)
{
	if (pass->facts)
		return pass->facts->may_dump_core;
	if (spec->process)
		FOR_EACH(limit, &spec->process->rlimits)
			if (limit->type == RLIMIT_CORE)
				return limit->hard;
	return false;
}

void forbid_core_dumps(const struct pass *pass, const struct spec *spec, struct process *process)
{
	uint64_t most = allows_handler_limit(pass, spec) ? NOT_EVEN_A_HANDLER : 0;
	struct resource_limits limits = {0}; /* a copy: an exec may share the container's */

	if (!pass->policy->kernel.no_core_dumps)
		return;
	FOR_EACH(limit, &process->rlimits)
		if (limit->type != RLIMIT_CORE)
			*list_add(pass->arena, &limits) = *limit;
	*list_add(pass->arena, &limits) = (struct resource_limit){RLIMIT_CORE, most, most};
	process->rlimits = limits;
	pass_note(pass, "kernel.no_core_dumps", "a crash leaves no core file on the host");
}
