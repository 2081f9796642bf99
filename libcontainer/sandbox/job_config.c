/* From a job's description to a spec and a policy, which then take the runtime's one way. */
#include <linux/sched.h>

#include "sandbox/job_config.h"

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
	policy->deadline_ms = limits->wall_ms ?: policy->deadline_ms;

	/* Its network has only loopback, and the proxy decides what lies beyond. */
	policy->traffic = (struct traffic_policy){0};

	/* Whatever the policy, no job writes to a root that the next one gets. */
	if (policy->rootfs == ROOTFS_AS_CONFIGURED)
		policy->rootfs = ROOTFS_READ_ONLY;
	policy->scratch.bytes = limits->scratch_bytes ?: job_default_limits(policy).scratch_bytes;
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

int job_configure_with(struct runtime *runtime, const struct job_description *description,
		       const struct job_layers *layers, struct spec *spec, struct policy *policy,
		       struct error *err)
{
	struct arena *arena = runtime->arena;
	struct job_role role = {job_account(description), .lasts = layers};

	*policy = *description->policy;
	adapt_policy(arena, &description->limits, policy);
	role.stack_bytes = job_default_limits(policy).memory_bytes; /* it may take all */
	if (layers)
		policy->deadline_ms = 0; /* is each execution's */
	*spec = (struct spec){
		.version = OCI_VERSION,
		.process = job_make_process(runtime, description, &role),
		.hostname = "sandbox",
	};
	add_namespaces(arena, &runtime->host, spec);
	if (job_add_mounts(runtime, description, layers, spec, policy, err) < 0)
		return -1;
	return spec_settle(arena, "/", spec, err);
}

int job_configure(struct runtime *runtime, const struct job_description *description,
		  struct spec *spec, struct policy *policy, struct error *err)
{
	return job_configure_with(runtime, description, NULL, spec, policy, err);
}
