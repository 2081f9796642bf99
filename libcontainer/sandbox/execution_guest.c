/*
 * What an execution used, where it runs on a kernel of its own. The host then sees only that
 * kernel: one cgroup for all executions, and none of their tasks or system calls.
 */
#include <sys/mman.h>

#include "base/clock.h"
#include "launch/backend.h"
#include "sandbox/execution_state.h"

int execution_share_count(struct execution *execution, int isolation, struct error *err)
{
	void *shared;

	if (isolation == ISOLATION_HOST)
		return 0;
	shared = mmap(NULL, sizeof(*execution->count), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return fail_errno(err, "map memory for the execution's counts");
	execution->count = shared;
	return 0;
}

void execution_drop_count(struct execution *execution)
{
	if (execution->count)
		munmap(execution->count, sizeof(*execution->count));
	execution->count = NULL;
}

const struct cgroup *execution_meter(const struct execution *execution)
{
	return execution->count ? &execution->container->summary.cgroup : execution->cgroup;
}

void execution_take_count(struct execution *execution)
{
	const struct cgroup_usage *before = &execution->usage_before;
	const struct guest_count *count = execution->count;
	struct usage *usage = &execution->result.usage;
	struct cgroup_usage now = {0};

	cgroup_read_usage(execution_meter(execution), &now);
	usage->cpu_ms = (struct optional_u64){(now.cpu_ns.value - before->cpu_ns.value) / NS_PER_MS,
					      now.cpu_ns.set};
	usage->peak_memory_bytes.set &= execution_meter(execution) == execution->cgroup;
	usage->peak_rss_bytes = (struct optional_u64){count->peak_rss_bytes, count->peak_rss_bytes};
	usage->peak_pids = (struct optional_u64){count->peak_tasks, count->is_traced};
	if (now.oom_kills.value > before->oom_kills.value &&
	    !strings_contain(&usage->limits_hit, "memory"))
		strings_add(execution->arena, &usage->limits_hit, "memory");
	execution->ran_into_pids |= count->reached_task_limit;
	usage_add_denials(execution->arena, &count->denials, usage);
	usage->denied_calls.set = count->is_traced;
}
