/* From a job's description to a spec and a policy, which then take the runtime's one way. */
#include <linux/sched.h>

#include "base/number.h"
#include "sandbox/job_config.h"

#define DEFAULT_OUTPUT_BYTES (16 * MIB)
#define DEFAULT_SCRATCH_BYTES (50 * MIB) /* under a policy that has none */

static uint64_t first_set(uint64_t preferred, uint64_t fallback)
{
	return preferred ? preferred : fallback;
}

struct job_limits job_default_limits(const struct policy *policy)
{
	return (struct job_limits){
		.wall_ms = policy->deadline_ms,
		.memory_bytes = first_set(memory_amount_bytes(policy->memory.fallback),
					  memory_amount_bytes(policy->memory.max)),
		.millicpus = first_set(policy->millicpus.fallback, policy->millicpus.max),
		.pids = first_set(policy->pids.fallback, policy->pids.max),
		.scratch_bytes = first_set(policy->scratch.bytes, DEFAULT_SCRATCH_BYTES),
		.output_bytes = DEFAULT_OUTPUT_BYTES,
	};
}

static void adapt_policy(struct arena *arena, const struct job_limits *limits,
			 struct policy *policy)
{
	const struct memory_amount memory = {.bytes = limits->memory_bytes};

	if (limits->memory_bytes)
		policy->memory.fallback = policy->memory.max = memory;
	if (limits->millicpus)
		policy->millicpus = (struct ceiling){limits->millicpus, limits->millicpus};
	if (limits->pids)
		policy->pids = (struct ceiling){limits->pids, limits->pids};
	policy->deadline_ms = first_set(limits->wall_ms, policy->deadline_ms);

	/* Nobody connects a job's network namespace, so there is nothing to filter. */
	policy->traffic = (struct traffic_policy){0};

	/* Whatever the policy, no job writes to a root that the next one gets. */
	if (policy->rootfs == ROOTFS_AS_CONFIGURED)
		policy->rootfs = ROOTFS_READ_ONLY;
	policy->scratch.bytes = first_set(limits->scratch_bytes,
					  first_set(policy->scratch.bytes, DEFAULT_SCRATCH_BYTES));
	policy->scratch.paths = text_split(arena, "/tmp " JOB_WORK_DIRECTORY, " ");
}

static void add_namespaces(struct arena *arena, const struct host *host, struct spec *spec)
{
	static const int types[] = {CLONE_NEWNS,  CLONE_NEWPID, CLONE_NEWNET,
				    CLONE_NEWIPC, CLONE_NEWUTS, CLONE_NEWCGROUP};
	struct platform *platform = &spec->platform;
	const struct user *user = &spec->process->user;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		list_add(arena, &platform->namespaces)->type = types[i];
	if (host->privileged)
		return;
	list_add(arena, &platform->namespaces)->type = CLONE_NEWUSER;
	*list_add(arena, &platform->uid_mappings) = (struct id_mapping){user->uid, host->uid, 1};
	*list_add(arena, &platform->gid_mappings) = (struct id_mapping){user->gid, host->gid, 1};
}

int job_configure(struct runtime *runtime, const struct job_description *description,
		  struct spec *spec, struct policy *policy, struct error *err)
{
	struct arena *arena = runtime->arena;

	*policy = *description->policy;
	adapt_policy(arena, &description->limits, policy);
	*spec = (struct spec){
		.version = OCI_VERSION,
		.process = job_make_process(runtime, description,
					    job_default_limits(policy).memory_bytes),
		.hostname = "sandbox",
	};
	add_namespaces(arena, &runtime->host, spec);
	if (job_add_mounts(runtime, description, spec, policy, err) < 0)
		return -1;
	return spec_settle(arena, "/", spec, err);
}
