#include "container/plan.h"

#include <limits.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/procfs.h"
#include "confine/selinux.h"
#include "container/audit.h"
#include "container/keeping.h"
#include "container/kernel.h"

void plan_close(struct plan *plan)
{
	namespaces_close(&plan->namespaces);
	fd_close(&plan->proc);
	if (plan->stand_in)
		fd_close(&plan->stand_in->kept);
	fd_close(&plan->rootfs.adopting_namespace);
}

static int apply_policy(struct container *container, struct plan *plan, struct error *err)
{
	static const struct process runs_nothing = {.cwd = "/", .no_new_privileges = true};
	struct runtime *runtime = container->runtime;
	const struct container_request *request = plan->request;
	struct blueprint *blueprint = container->blueprint;
	struct spec *spec = request->spec;
	const struct runtime_paths paths = {runtime->root, runtime->audit_log, request->bundle};

	blueprint->config_sha256 = container_audit_digest(runtime, spec);
	policy_settle(runtime->arena, spec, request->policy, &blueprint->changes);
	if (request->policy->rootfs != ROOTFS_AS_CONFIGURED &&
	    rootfs_spell_out_submounts(runtime->arena, &runtime->host, spec, err) < 0)
		return -1;
	if (harden_config(runtime->arena, &runtime->host, &paths, request->policy, spec,
			  &blueprint->hardening, &blueprint->changes, err) < 0 ||
	    kernel_adapt(container, request, err) < 0)
		return -1;
	plan->process = spec->process ? spec->process : &runs_nothing;
	return 0;
}

/* Or the first refusal of the kernel's would be the error, and that seldom names the cause. */
static int check_privilege(struct container *container, struct plan *plan, struct error *err)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	if (container->runtime->host.uid != 0 ||
	    (container->runtime->rootless_cgroups &&
	     spec_namespace(plan->request->spec, CLONE_NEWUSER)))
		return 0;
	if (capget(&header, sets) < 0)
		return fail_errno(err, "read our capabilities");
	if (sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN))
		return 0;
	return fail_code(
		err, EPERM,
		"redoubt runs as root without CAP_SYS_ADMIN, as it would inside a container "
		"that is not privileged");
}

static int check_name(const char *field, const char *name, struct error *err)
{
	if (name && strlen(name) > HOST_NAME_MAX)
		return fail(err, "%s: longer than the kernel's %d bytes", field, HOST_NAME_MAX);
	return 0;
}

static int check_mapped(const struct id_mappings *mappings, const char *kind, uint32_t id,
			struct error *err)
{
	uint32_t host_id;

	if (!mappings->count || id_mappings_to_host(mappings, id, &host_id))
		return 0;
	return fail(err, "cannot set%s to unmapped %s %u in user namespace", kind, kind, id);
}

/* What the launch would come upon too, but the config alone can tell. */
static int check_config(struct container *container, struct plan *plan, struct error *err)
{
	const struct spec *spec = plan->request->spec;
	const struct platform *platform = &spec->platform;
	const struct user *user = &plan->process->user;

	(void)container;
	if (!spec->process && (plan->request->started_by_caller || !plan->for_building))
		return fail(err, "process property must not be empty");
	if (check_name("hostname", spec->hostname, err) < 0 ||
	    check_name("domainname", spec->domainname, err) < 0)
		return -1;
	if (!spec_namespace(spec, CLONE_NEWUSER))
		return 0;
	if (check_mapped(&platform->gid_mappings, "gid", user->gid, err) < 0)
		return -1;
	return check_mapped(&platform->uid_mappings, "uid", user->uid, err);
}

/* After the policy, which must judge a bind of the binary's directory while the binary has a path.
 */
static int protect_binary(struct container *container, struct plan *plan, struct error *err)
{
	if (!plan->for_building)
		return 0;
	return runtime_protect_binary(container->runtime, container->blueprint->hardening.remap,
				      err);
}

/* A source in the rootfs may come with an earlier mount, and the child may see more than we do. */
static int check_sources(struct plan *plan, struct error *err)
{
	FOR_EACH(step, &plan->rootfs.steps) {
		const char *source = step->mount.source;
		struct statfs status;

		if (step->kind != STEP_BIND || step->source_in_root ||
		    text_equal(source, plan->rootfs.notify_directory))
			continue;
		if (statfs(source, &status) == 0 && status.f_type != PROC_SUPER_MAGIC &&
		    status.f_type != NSFS_MAGIC)
			continue;
		plan->may_bind_own_view = true;
		if (access(source, F_OK) < 0 && errno != EACCES) {
			error_set(err, errno, "%s", errno_text(errno));
			return fail_in_step(step, err);
		}
	}
	return 0;
}

static int plan_rootfs(struct container *container, struct plan *plan, struct error *err)
{
	struct runtime *runtime = container->runtime;
	const struct container_request *request = plan->request;
	const char *label = request->spec->platform.mount_label;

	plan->rootfs = (struct rootfs_plan){
		.spec = request->spec,
		.bundle = request->bundle,
		.policy = request->policy->name,
		.adopting_namespace = -1,
		.hardening = &container->blueprint->hardening,
		.cgroup = &container->summary.cgroup,
		.label = label && selinux_enabled() ? label : NULL,
		.no_pivot = request->no_pivot,
	};
	if (request->notify_socket)
		plan->rootfs.notify_directory =
			arena_printf(runtime->arena, "%s/notify", container_path(container));
	if (rootfs_plan_make(runtime->arena, &runtime->host, &plan->rootfs, err) < 0)
		return -1;
	return check_sources(plan, err);
}

static int plan_namespaces(struct container *container, struct plan *plan, struct error *err)
{
	const struct spec *spec = plan->request->spec;

	plan->namespaces.user_comes_last = container->blueprint->hardening.remap;
	if (namespaces_from_spec(spec, &plan->namespaces, err) < 0)
		return -1;
	if (container->runtime->host.privileged && !spec_namespace(spec, CLONE_NEWUSER) &&
	    !plan->may_bind_own_view)
		namespaces_put_off_network(&plan->namespaces);
	return 0;
}

/* The spec gives a cgroup to the container where it has a cgroup namespace and a writable mount. */
static struct optional_u32 cgroup_owner(struct arena *arena, const struct plan *plan)
{
	const struct spec *spec = plan->request->spec;
	const struct namespace_entry *entry = spec_namespace(spec, CLONE_NEWCGROUP);
	struct optional_u32 owner = {.value = plan->process->user.uid};

	FOR_EACH(mount, &spec->mounts)
		if (text_equal(mount->source, "cgroup") &&
		    text_equal(mount->destination, "/sys/fs/cgroup"))
			owner.set = entry && !entry->path &&
				    !(mount_options_parse(arena, mount).flags.set & MS_RDONLY);
	if (plan->rootfs.hardening->remap ||
	    (spec_namespace(spec, CLONE_NEWUSER) &&
	     !id_mappings_to_host(&spec->platform.uid_mappings, owner.value, &owner.value)))
		owner.set = false;
	return owner;
}

static int plan_cgroup(struct container *container, struct plan *plan, struct error *err)
{
	struct runtime *runtime = container->runtime;
	struct spec *spec = arena_copy(runtime->arena, plan->request->spec, sizeof(*spec));

	spec->platform.resources = kernel_cgroup_limits(container, &spec->platform.resources);
	plan->cgroup = (struct cgroup_request){
		.id = container->id,
		.spec = spec,
		.traffic = &container->blueprint->hardening.traffic,
		.bans_swap = plan->request->policy->memory.no_swap,
		.systemd = runtime->systemd_cgroup,
		.rootless = runtime->rootless_cgroups,
		.owner = cgroup_owner(runtime->arena, plan),
	};
	return cgroup_plan(runtime->arena, &runtime->host, &plan->cgroup,
			   &container->summary.cgroup, err);
}

static int plan_ids(struct container *container, struct plan *plan, struct error *err)
{
	plan->proc = procfs_open(err);
	if (plan->proc < 0)
		return -1;
	if (!container->blueprint->hardening.remap)
		return 0;
	if (remap_plan_make(container->runtime, plan->proc, &plan->rootfs, &plan->remap, err) < 0)
		return -1;
	remap_describe_limits(container->runtime->arena, &plan->remap,
			      &container->blueprint->changes);
	return 0;
}

static int plan_confinement(struct container *container, struct plan *plan, struct error *err)
{
	const struct container_request *request = plan->request;
	const struct hardening *hardening = &container->blueprint->hardening;
	const struct confine_request confine = {
		.id = request->id,
		.spec = request->spec,
		.process = plan->process,
		.syscalls = &hardening->syscalls,
		.user_namespace = hardening->remap || spec_namespace(request->spec, CLONE_NEWUSER),
		.new_keyring = !request->no_new_keyring,
		.report_denials = request->workload.report_denials,
	};
	const struct guest_request wanted = {
		.confine = confine,
		.options = &request->workload,
		.root_changes = request->spec->root.is_jobs ||
				(plan->rootfs.layer.path && !plan->rootfs.layer.is_in_pod),
		.for_building = plan->for_building};
	struct host_side side;

	if (kernel_plan_process(container, wanted, &side, err) < 0)
		return -1;
	plan->process = side.process;
	plan->confinement = side.confinement;
	plan->stand_in = side.stand_in;
	return 0;
}

static void fill_record(struct container *container, const struct plan *plan)
{
	const struct container_request *request = plan->request;
	struct blueprint *blueprint = container->blueprint;
	struct summary *summary = &container->summary;
	const struct spec *spec = request->spec;
	const struct namespace_entry *pids = spec_namespace(spec, CLONE_NEWPID);

	blueprint->spec = *spec;
	blueprint->policy = *request->policy;
	blueprint->uid_mappings = spec->platform.uid_mappings;
	blueprint->gid_mappings = spec->platform.gid_mappings;
	blueprint->audit_log = container->runtime->audit_log;
	blueprint->no_new_keyring = request->no_new_keyring;
	blueprint->transient = request->transient;
	summary->bundle = request->bundle;
	summary->rootfs = spec->root.path;
	summary->created = clock_timestamp(container->runtime->arena);
	summary->policy = request->policy->name;
	summary->annotations = spec->annotations;
	summary->own_pid_namespace = pids && !pids->path;
	summary->needs_blueprint = blueprint->transient || blueprint->audit_log ||
				   keeping_is_needed(&blueprint->hardening, plan->confinement) ||
				   blueprint->hardening.needs_empty_network ||
				   spec->hooks.of[HOOK_POSTSTART].count ||
				   spec->hooks.of[HOOK_POSTSTOP].count;
}

int plan_make(struct container *container, struct plan *plan, struct error *err)
{
	static int (*const stages[])(struct container *, struct plan *, struct error *) = {
		apply_policy,	 check_config, check_privilege, protect_binary,	  plan_rootfs,
		plan_namespaces, plan_cgroup,  plan_ids,	plan_confinement,
	};

	container->blueprint = arena_new(container->runtime->arena, struct blueprint);
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		if (stages[i](container, plan, err) < 0)
			return -1;
	fill_record(container, plan);
	return 0;
}
