/* `create`: harden and plan, which change nothing; then record, build and commit. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "base/procfs.h"
#include "confine/selinux.h"
#include "container/audit.h"
#include "container/remap.h"
#include "launch/gate.h"
#include "launch/launch.h"
#include "rootfs/unshifted.h"
#include "state/store.h"

/* All that is decided before the first side effect. */
struct plan {
	const struct container_request *request;
	struct process *process;
	struct rootfs_plan rootfs;
	struct cgroup_request cgroup;
	struct remap_plan remap;
	struct namespaces namespaces;
	struct confinement *confinement;
	int proc;
};

static struct container *under_construction;

static void plan_close(struct plan *plan)
{
	namespaces_close(&plan->namespaces);
	fd_close(&plan->proc);
}

static int harden_request(struct runtime *runtime, const struct container_request *request,
			  struct hardening *hardening, struct changes *changes, struct error *err)
{
	const struct host_facts *facts;

	if (policy_overlays_rootfs(runtime->arena, request->policy, request->spec) &&
	    rootfs_spell_out_submounts(runtime->arena, &runtime->host, request->spec, err) < 0)
		return -1;
	facts = host_facts_gather(runtime->arena, &runtime->host, runtime->root, request->policy,
				  request->spec, err);
	if (!facts)
		return -1;
	return harden(runtime->arena, request->policy, facts, request->spec, hardening, changes,
		      err);
}

int container_explain(struct runtime *runtime, const struct container_request *request,
		      struct hardening *hardening, struct changes *changes, struct error *err)
{
	struct rootfs_plan rootfs = {.spec = request->spec, .hardening = hardening};

	if (harden_request(runtime, request, hardening, changes, err) < 0)
		return -1;
	if (!hardening->remap)
		return 0;

	/* A bundle can be explained away from its rootfs and its sources. */
	if (rootfs_plan_make(runtime->arena, &runtime->host, &rootfs, err) < 0)
		return 0;
	return unshifted_explain(runtime->arena, &runtime->host, &rootfs, changes, err);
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

static int plan_resources(struct container *container, struct plan *plan, struct error *err)
{
	struct runtime *runtime = container->runtime;
	const struct container_request *request = plan->request;
	const struct hardening *hardening = &container->setup->hardening;
	const struct spec *spec = request->spec;
	const char *label = spec->platform.mount_label;

	plan->rootfs = (struct rootfs_plan){
		.spec = spec,
		.hardening = hardening,
		.cgroup = &container->summary.cgroup,
		.label = label && selinux_enabled() ? label : NULL,
		.no_pivot = request->no_pivot,
	};
	if (request->notify_socket)
		plan->rootfs.notify_directory =
			arena_printf(runtime->arena, "%s/notify", container_path(container));
	plan->cgroup = (struct cgroup_request){
		.id = request->id,
		.spec = spec,
		.traffic = &hardening->traffic,
		.bans_swap = container->setup->policy.memory.no_swap,
		.systemd = runtime->systemd_cgroup,
		.rootless = runtime->rootless_cgroups,
		.owner = cgroup_owner(runtime->arena, plan),
	};
	if (rootfs_plan_make(runtime->arena, &runtime->host, &plan->rootfs, err) < 0 ||
	    namespaces_from_spec(spec, &plan->namespaces, err) < 0 ||
	    cgroup_plan(runtime->arena, &runtime->host, &plan->cgroup, &container->summary.cgroup,
			err) < 0)
		return -1;
	plan->namespaces.user_comes_last = hardening->remap;
	plan->proc = procfs_open(err);
	if (plan->proc < 0)
		return -1;
	return hardening->remap
		       ? remap_plan_make(runtime, plan->proc, &plan->rootfs, &plan->remap, err)
		       : 0;
}

static int plan_confinement(struct container *container, struct plan *plan, struct error *err)
{
	const struct container_request *request = plan->request;
	const struct hardening *hardening = &container->setup->hardening;
	const struct confine_request confine = {
		.id = request->id,
		.spec = request->spec,
		.process = plan->process,
		.syscalls = &hardening->syscalls,
		.user_namespace = hardening->remap || spec_namespace(request->spec, CLONE_NEWUSER),
		.new_keyring = !request->no_new_keyring,
		.report_denials = request->workload.report_denials,
	};
	struct rlimit files;

	plan->confinement = confine_prepare(container->runtime->arena, &container->runtime->host,
					    &confine, err);
	if (!plan->confinement)
		return -1;

	/* Every bind's source is open at once. The workload gets the limit that we were given. */
	if (plan->rootfs.steps.count > 100 && getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	return 0;
}

static int make_plan(struct container *container, struct plan *plan, struct error *err)
{
	struct runtime *runtime = container->runtime;
	const struct container_request *request = plan->request;
	struct setup *setup = container->setup = arena_new(runtime->arena, struct setup);
	const struct spec *spec = request->spec;
	const struct namespace_entry *pids;

	setup->config_sha256 = container_audit_digest(runtime, spec);
	if (harden_request(runtime, request, &setup->hardening, &setup->changes, err) < 0)
		return -1;
	plan->process = spec->process ? spec->process : arena_new(runtime->arena, struct process);
	if (!spec->process)
		*plan->process = (struct process){.cwd = "/", .no_new_privileges = true};
	if (plan_resources(container, plan, err) < 0 || plan_confinement(container, plan, err) < 0)
		return -1;

	setup->spec = *spec;
	setup->policy = *request->policy;
	setup->uid_mappings = spec->platform.uid_mappings;
	setup->gid_mappings = spec->platform.gid_mappings;
	setup->audit_log = runtime->audit_log;
	setup->no_new_keyring = request->no_new_keyring;
	setup->transient = request->transient;
	pids = spec_namespace(spec, CLONE_NEWPID);
	container->summary.bundle = request->bundle;
	container->summary.rootfs = spec->root.path;
	container->summary.created = clock_timestamp(runtime->arena);
	container->summary.policy = request->policy->name;
	container->summary.annotations = spec->annotations;
	container->summary.own_pid_namespace = pids && !pids->path;
	container->summary.needs_setup = setup->audit_log || setup->hardening.deadline_ms ||
					 spec->hooks.of[HOOK_POSTSTART].count ||
					 spec->hooks.of[HOOK_POSTSTOP].count;
	return 0;
}

/* The lease records itself, so it can come before the record that holds its maps. */
static int record_and_lease(struct container *container, struct plan *plan, struct id_maps *maps,
			    struct error *err)
{
	struct setup *setup = container->setup;
	const struct namespace_entry *user = spec_namespace(&setup->spec, CLONE_NEWUSER);

	*maps = (struct id_maps){setup->uid_mappings, setup->gid_mappings};
	if (setup->hardening.remap &&
	    remap_lease(container, &setup->spec, &plan->remap, maps, err) < 0)
		return -1;
	setup->uid_mappings = maps->uids;
	setup->gid_mappings = maps->gids;
	if (record_write_setup(container->dir, &container->summary, setup, err) < 0)
		return -1;
	if (plan->rootfs.notify_directory && (mkdirat(container->dir, "notify", 0755) < 0 ||
					      fchmodat(container->dir, "notify", 0755, 0) < 0))
		return fail_errno(err, "mkdir %s", plan->rootfs.notify_directory);
	if (setup->hardening.remap)
		plan->namespaces.user = remap_user_namespace(container->runtime, plan->proc,
							     &setup->spec, maps, err);
	else if (user && !user->path)
		plan->namespaces.user =
			user_namespace_make(&container->runtime->host, plan->proc, maps, err);
	else
		return 0;
	return plan->namespaces.user < 0 ? -1 : 0;
}

static int build(struct container *container, struct plan *plan, struct error *err)
{
	struct runtime *runtime = container->runtime;
	const struct container_request *request = plan->request;
	const struct hardening *hardening = &container->setup->hardening;
	struct summary *summary = &container->summary;
	AUTO_CLOSE int gate = -1;
	struct launch launch;
	struct id_maps maps;

	if (record_and_lease(container, plan, &maps, err) < 0 ||
	    cgroup_create(runtime->arena, &summary->cgroup, &plan->cgroup, err) < 0 ||
	    (!request->started_by_caller && (gate = gate_make(container->dir, err)) < 0))
		return -1;
	launch = (struct launch){
		.arena = runtime->arena,
		.host = &runtime->host,
		.spec = request->spec,
		.process = plan->process,
		.options = &request->workload,
		.confinement = plan->confinement,
		.namespaces = &plan->namespaces,
		.cgroup = &summary->cgroup,
		.state = container_oci_state(container, CONTAINER_CREATING),
		.proc = plan->proc,
		.container_dir = container->dir,
		.rootfs = &plan->rootfs,
		.cgroup_request = &plan->cgroup,
		.remap = hardening->remap ? &maps : NULL,
		.forbid_namespaces = hardening->forbid_namespaces,
		.gate = gate,
		.notes = &summary->notes,
	};
	return launch_process(&launch, &container->init, err);
}

static int commit(struct container *container, const struct container_request *request,
		  struct error *err)
{
	struct summary *summary = &container->summary;

	summary->pid = container->init.pid;
	if (process_start_time(summary->pid, &summary->start_time, err) < 0 ||
	    record_write_state(container->dir, summary, err) < 0 ||
	    launch_announce(&request->workload, &container->init, true, err) < 0)
		return -1;
	if (request->started_by_caller)
		return 0;
	if (launch_park(&container->init, err) < 0)
		return -1;
	container_unlock(container);
	return 0;
}

void container_abandon(void)
{
	struct container *container = under_construction;
	struct error err;

	under_construction = NULL;
	if (container && container_delete(container, true, &err) < 0)
		log_warning("%s is left for \"delete --force\": %s", container->id, err.text);
}

/* A `create` of the same id may have got ahead meanwhile, and its cgroup be what the plan met. */
static int fail_for_plan(const struct runtime *runtime, const char *id, struct error *err)
{
	struct error in_use;

	if (store_check_unused(runtime->root, id, &in_use) < 0 && in_use.code == EEXIST)
		*err = in_use;
	return -1;
}

int container_create(struct runtime *runtime, const struct container_request *request,
		     struct container *container, struct error *err)
{
	__attribute__((cleanup(plan_close))) struct plan plan = {
		.request = request, .namespaces = NAMESPACES_NONE, .proc = -1};
	AUTO_CONTAINER struct container made = CONTAINER_NONE;

	made.runtime = runtime;
	made.id = request->id;
	made.audit = request->audit;
	made.transient = request->transient;
	if (store_check_unused(runtime->root, request->id, err) < 0)
		return -1;
	if (make_plan(&made, &plan, err) < 0)
		return fail_for_plan(runtime, request->id, err);

	made.dir = store_claim(runtime->root, request->id, err);
	if (made.dir < 0)
		return -1;
	made.locked = true;
	under_construction = &made;
	if (build(&made, &plan, err) < 0 || commit(&made, request, err) < 0) {
		container_abandon();
		return -1;
	}
	under_construction = NULL;
	*container = made;
	made = CONTAINER_NONE;
	return 0;
}
