/* Applying a policy: the order of the steps, and the layers that need no judging. */
#include "base/number.h"
#include "policy/engines.h"
#include "policy/steps.h"
#include "policy/values.h"

static void add_scratch_paths(const struct pass *pass, const struct spec *spec,
			      const struct strings *paths, struct hardening *hardening)
{
	FOR_EACH(path, paths)
		if (!text_equal(*path, "/") && !spec_mounts_cover(spec, *path) &&
		    !strings_contain(&hardening->scratch_paths, *path))
			strings_add(pass->arena, &hardening->scratch_paths, *path);
}

static void protect_rootfs(const struct pass *pass, const struct spec *spec,
			   struct hardening *hardening)
{
	const struct policy *policy = pass->policy;
	const char *size;

	if (policy->rootfs == ROOTFS_AS_CONFIGURED)
		return;
	/* To a tmpfs, no size means no limit. */
	hardening->rootfs =
		spec->root.readonly || !policy->scratch.bytes ? ROOTFS_READ_ONLY : policy->rootfs;
	hardening->scratch_bytes = policy->scratch.bytes;
	if (policy->scratch.bytes) {
		add_scratch_paths(pass, spec, &policy->scratch.paths, hardening);
		add_scratch_paths(pass, spec, &policy->scratch.extra_paths, hardening);
	}
	size = format_size(pass->arena, hardening->scratch_bytes);
	if (hardening->rootfs == ROOTFS_EPHEMERAL) {
		pass_note(pass, "rootfs",
			  "writes to the image, up to %s, are thrown away, so that none lasts",
			  size);
		return;
	}
	pass_note(pass, "rootfs", "the image is read-only and nosuid, so that no program changes");
	if (!hardening->scratch_paths.count)
		return;
	hardening->keep_scratch = policy->scratch.keep && policy->rootfs != ROOTFS_EPHEMERAL;
	pass_note(pass, "scratch.size", "%s share %s of scratch space, %s",
		  text_join(pass->arena, &hardening->scratch_paths, ", "), size,
		  hardening->keep_scratch ? "kept in the engine's layer if there is one"
					  : "gone at the end");
}

/* Scratch space is memory. So a full one gives ENOSPC, and leaves the workload room to live. */
static void fit_scratch(const struct pass *pass, const struct spec *spec,
			struct hardening *hardening)
{
	int64_t half = spec->platform.resources.memory.limit.value / 2;

	if (half <= 0 || hardening->scratch_bytes <= (uint64_t)half || spec->root.is_jobs)
		return;
	hardening->scratch_bytes = (uint64_t)half;
	pass_note(pass, "scratch.size", "it is lowered to %s, half of the memory limit",
		  format_size(pass->arena, hardening->scratch_bytes));
}

static void keep_ids(const struct pass *pass, struct hardening *hardening)
{
	hardening->keep_ids = hardening->remap && pass->policy->keep_ids;
	if (hardening->keep_ids)
		pass_note(pass, "keep_ids",
			  "the process's user and groups, unless root, are the host's own");
}

/* CRIU brings a filter back without its listener, so this one must need none. */
static void allow_checkpoint(const struct pass *pass, const struct spec *spec,
			     struct hardening *hardening)
{
	if (!pass->policy->checkpoint || spec->root.is_jobs)
		return;
	if (hardening->isolation != ISOLATION_HOST)
		pass_refuse(pass, TURN_OFF("checkpoint"), "to checkpoint a second kernel");
	hardening->checkpoint = true;
	hardening->syscalls.count_denials = false;
	pass_note(pass, "checkpoint", "CRIU may save the container, and no denied call is counted");
	if (!hardening->syscalls.judge_set_id)
		return;
	hardening->syscalls.allow_set_id = hardening->syscalls.judge_set_id = false;
	pass_note(pass, "checkpoint",
		  "no set-uid or set-gid mode can be set at all, since nobody could judge them "
		  "after a restore");
}

static void filter_syscalls(const struct pass *pass, const struct spec *spec,
			    struct hardening *hardening)
{
	const struct policy *policy = pass->policy;

	if (policy->kernel.restricted && !policy->kernel.allow_seccomp_listener &&
	    spec->platform.seccomp && filter_profile_notifies(spec->platform.seccomp))
		pass_refuse(pass, TURN_ON("kernel.allow_seccomp_listener"),
			    "a seccomp listener, which acts for the container outside it");
	if (!policy->syscalls.profile)
		return;
	hardening->syscalls = policy->syscalls;
	if (policy->syscalls.learn)
		pass_note(pass, "learn",
			  "calls that the filter \"%s\" denies are allowed and recorded, so this "
			  "is not for hostile code",
			  policy->syscalls.profile);
	else
		pass_note(pass, "seccomp.profile",
			  "the filter \"%s\" is added to the config's, to narrow the kernel's "
			  "surface",
			  policy->syscalls.profile);
}

static void filter_traffic(const struct pass *pass, struct hardening *hardening)
{
	if (pass->policy->traffic.hosts.count)
		pass_refuse(pass, SET_TO("network.allow_hosts", "[]"),
			    "a container that has no proxy to hold it to a list of hosts, as only "
			    "sandboxes and workspaces have");
	if (!pass->policy->traffic.filtered)
		return;
	if (!pass->facts->privileged) {
		hardening->needs_empty_network = true;
		pass_note(pass, "network.filter",
			  "it starts only if it has no interface but loopback, since only the "
			  "host's root can filter");
		return;
	}
	hardening->traffic = pass->policy->traffic;
	pass_note(pass, "network.filter", "only loopback traffic%s passes, in either direction",
		  hardening->traffic.allow.count ? " and what network.allow lists" : "");
}

static void set_deadline(const struct pass *pass, const struct spec *spec,
			 struct hardening *hardening)
{
	if (!pass->policy->deadline_ms)
		return;
	if (is_pause_container(spec)) {
		pass_note(pass, "deadline", "there is none, since this is a pod's pause container");
		return;
	}
	hardening->deadline_ms = pass->policy->deadline_ms;
	pass_note(pass, "deadline", "every process is killed %s after the start",
		  format_duration(pass->arena, hardening->deadline_ms));
}

static void restrict_process(const struct pass *pass, const struct spec *spec,
			     struct process *process)
{
	restrict_capabilities(pass, process);
	restrict_credentials(pass, spec, process);
	restrict_process_priority(pass, spec, process);
	forbid_core_dumps(pass, spec, process);
}

/* The saved policy then holds bytes, so `update` need not look at the host. */
void policy_settle(struct arena *arena, const struct spec *spec, struct policy *policy,
		   struct changes *changes)
{
	policy->memory.fallback =
		(struct memory_amount){memory_amount_bytes(policy->memory.fallback)};
	policy->memory.max = (struct memory_amount){memory_amount_bytes(policy->memory.max)};
	resolve_drivers(arena, policy);
	apply_annotations(&(struct pass){arena, policy, NULL, changes}, spec, policy);
}

int harden_with_facts(struct arena *arena, const struct policy *policy,
		      const struct host_facts *facts, struct spec *spec,
		      struct hardening *hardening, struct changes *changes, struct error *err)
{
	const struct pass pass = {arena,
				  policy,
				  facts,
				  changes,
				  hardening,
				  will_remap(policy, facts, spec),
				  spec->root.is_jobs};

	*hardening = (struct hardening){.isolation = policy->kernel.isolation};

	/* What a process may keep depends on these layers. */
	protect_rootfs(&pass, spec, hardening);
	filter_syscalls(&pass, spec, hardening);
	avoid_crash_handler(&pass, spec, hardening);
	cap_mounts(&pass, spec, hardening);
	mark_exposed_places(&pass, spec, hardening);

	/* A user reads refusals in this order, so causes come before what follows from them. */
	if (spec->process)
		restrict_process(&pass, spec, spec->process);
	restrict_namespaces(&pass, spec, hardening);
	keep_ids(&pass, hardening);
	choose_set_id_judging(hardening);
	allow_checkpoint(&pass, spec, hardening);
	restrict_devices(&pass, spec);
	restrict_mounts(&pass, spec);
	mask_kernel_files(&pass, spec);
	restrict_cgroup_files(&pass, &spec->platform.resources);
	restrict_cgroup_priority(&pass, &spec->platform.resources, spec->platform.intel_rdt);
	limit_new_container(&pass, spec, hardening);
	limit_huge_pages(&pass, &spec->platform.resources, hardening);
	fit_scratch(&pass, spec, hardening);
	filter_traffic(&pass, hardening);
	set_deadline(&pass, spec, hardening);
	return pass_verdict(&pass, err);
}

int harden_config(struct arena *arena, struct host *host, const struct runtime_paths *paths,
		  const struct policy *policy, struct spec *spec, struct hardening *hardening,
		  struct changes *changes, struct error *err)
{
	const struct host_facts *facts = facts_gather(arena, host, paths, policy, spec, err);

	return facts ? harden_with_facts(arena, policy, facts, spec, hardening, changes, err) : -1;
}

int harden_exec(struct arena *arena, const struct policy *policy, const struct hardening *hardening,
		const struct spec *spec, struct process *process, struct error *err)
{
	const struct pass pass = {arena,     policy,	      NULL, &(struct changes){0},
				  hardening, hardening->remap};

	restrict_process(&pass, spec, process);
	return pass_verdict(&pass, err);
}

int harden_resources(struct arena *arena, const struct policy *policy,
		     const struct hardening *hardening, const struct cpu_resources *now,
		     struct resources *update, struct error *err)
{
	const struct pass pass = {arena,     policy,	      NULL, &(struct changes){0},
				  hardening, hardening->remap};

	restrict_device_rules(&pass, &update->devices);
	/* As at create, and before "unified", which no engine sends unasked. */
	default_lifted_quota(&pass, now, &update->cpu);
	restrict_cgroup_files(&pass, update);
	restrict_cgroup_priority(&pass, update, NULL);
	limit_update(&pass, now, update);
	return pass_verdict(&pass, err);
}
