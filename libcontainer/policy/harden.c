/* Applying a policy: the order of the steps, and the layers that need no judging. */
#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"
#include "policy/pass.h"
#include "policy/values.h"

#define MAX_SENTENCE 1024 /* so that a refusal's way out always fits in an error */

void pass_note(const struct pass *pass, const char *setting, const char *format, ...)
{
	char text[MAX_SENTENCE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	*list_add(pass->arena, pass->changes) =
		(struct change){setting, arena_strdup(pass->arena, text)};
}

void pass_refuse(const struct pass *pass, const char *remedy, const char *setting,
		 const char *format, ...)
{
	char what[MAX_SENTENCE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	*list_add(pass->arena, pass->changes) = (struct change){
		.setting = setting,
		.text = arena_printf(pass->arena,
				     "policy \"%.200s\" refuses %s; %s %s in a policy of your own, "
				     "or use the runtime redoubt-compat",
				     pass->policy->name, text_printable(pass->arena, what), remedy,
				     setting),
		.refused = true,
	};
}

static int first_refusal(const struct pass *pass, struct error *err)
{
	FOR_EACH(change, pass->changes)
		if (change->refused)
			return fail_code(err, EPERM, "%s", change->text);
	return 0;
}

/* The saved policy then holds bytes, so `update` need not look at the host. */
static void resolve_share(struct memory_amount *amount, uint64_t host_bytes)
{
	if (!amount->bytes && amount->percent)
		amount->bytes = (host_bytes * amount->percent / 100 / MIB ?: 1) * MIB;
	amount->percent = 0;
}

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

static void keep_ids(const struct pass *pass, struct hardening *hardening)
{
	hardening->keep_ids = hardening->remap && pass->policy->keep_ids;
	if (hardening->keep_ids)
		pass_note(pass, "keep_ids",
			  "the process's user and groups, unless root, are the host's own");
}

static void filter_syscalls(const struct pass *pass, const struct spec *spec,
			    struct hardening *hardening)
{
	const struct policy *policy = pass->policy;

	if (policy->kernel.restricted && !policy->kernel.allow_seccomp_listener &&
	    spec->platform.seccomp && filter_profile_notifies(spec->platform.seccomp))
		pass_refuse(pass, TURN_ON, "kernel.allow_seccomp_listener",
			    "a seccomp listener, which acts for the container outside it");
	if (!policy->syscalls.profile)
		return;
	hardening->syscalls = policy->syscalls;
	pass_note(pass, "seccomp.profile",
		  "the filter \"%s\" is added to the config's, to narrow the kernel's surface",
		  policy->syscalls.profile);
}

static void filter_traffic(const struct pass *pass, struct hardening *hardening)
{
	if (!pass->policy->traffic.filtered)
		return;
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

int harden(struct arena *arena, struct policy *policy, const struct host_facts *facts,
	   struct spec *spec, struct hardening *hardening, struct changes *changes,
	   struct error *err)
{
	const struct pass pass = {arena, policy, facts, changes};

	*hardening = (struct hardening){0};
	resolve_share(&policy->memory.fallback, facts->memory_bytes);
	resolve_share(&policy->memory.max, facts->memory_bytes);
	apply_annotations(&pass, spec, policy);

	/* A user reads the first refusal, so causes come before what follows from them. */
	if (spec->process)
		restrict_process(&pass, spec, spec->process);
	restrict_namespaces(&pass, spec, hardening);
	keep_ids(&pass, hardening);
	restrict_devices(&pass, spec);
	restrict_mounts(&pass, spec);
	limit_new_container(&pass, spec);
	protect_rootfs(&pass, spec, hardening);
	filter_syscalls(&pass, spec, hardening);
	filter_traffic(&pass, hardening);
	set_deadline(&pass, spec, hardening);
	return first_refusal(&pass, err);
}

int harden_process(struct arena *arena, const struct policy *policy, const struct spec *spec,
		   struct process *process, struct error *err)
{
	const struct pass pass = {arena, policy, NULL, &(struct changes){0}};

	restrict_process(&pass, spec, process);
	return first_refusal(&pass, err);
}

int harden_update(struct arena *arena, const struct policy *policy, const struct cpu_resources *now,
		  struct resources *update, struct error *err)
{
	const struct pass pass = {arena, policy, NULL, &(struct changes){0}};

	restrict_device_rules(&pass, &update->devices);
	limit_update(&pass, now, update);
	return first_refusal(&pass, err);
}
