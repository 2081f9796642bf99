/* `create`: plan, which changes nothing; then record, build and commit. */
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "container/building.h"
#include "container/engine_layer.h"
#include "container/keeping.h"
#include "container/outcome.h"
#include "container/plan.h"
#include "launch/gate.h"
#include "launch/launch.h"
#include "state/store.h"

static struct container *under_construction;

int container_explain(struct runtime *runtime, const struct container_request *request,
		      struct hardening *hardening, struct changes *changes, struct error *err)
{
	AUTO_PLAN struct plan plan = PLAN_FOR(request, false);
	struct container container = CONTAINER_NONE;
	int result;

	container.runtime = runtime;
	container.id = request->id;
	result = plan_make(&container, &plan, err);
	*hardening = container.blueprint->hardening;
	*changes = container.blueprint->changes;
	if (result < 0 || !hardening->remap)
		return result;
	return remap_explain(runtime, &plan.rootfs, &plan.remap, changes, err);
}

/* The lease records itself, so it can come before the record that holds its maps. */
static int record_and_lease(struct container *container, struct plan *plan, struct id_maps *maps,
			    struct error *err)
{
	struct blueprint *blueprint = container->blueprint;
	const struct namespace_entry *user = spec_namespace(&blueprint->spec, CLONE_NEWUSER);

	*maps = (struct id_maps){blueprint->uid_mappings, blueprint->gid_mappings};
	if (blueprint->hardening.remap && remap_lease(container, &plan->remap, maps, err) < 0)
		return -1;
	blueprint->uid_mappings = maps->uids;
	blueprint->gid_mappings = maps->gids;
	if (record_write_blueprint(container->dir, &container->summary, blueprint, err) < 0)
		return -1;
	if (plan->rootfs.notify_directory && (mkdirat(container->dir, "notify", 0755) < 0 ||
					      fchmodat(container->dir, "notify", 0755, 0) < 0))
		return fail_errno(err, "mkdir %s", plan->rootfs.notify_directory);
	if (blueprint->hardening.remap)
		plan->namespaces.user = remap_user_namespace(container->runtime, plan->proc,
							     &blueprint->spec, maps, err);
	else if (user && !user->path)
		plan->namespaces.user =
			user_namespace_make(&container->runtime->host, plan->proc, maps, err);
	else
		return 0;
	return plan->namespaces.user < 0 ? -1 : 0;
}

/* Every bind's source is open at once. The workload gets the limit that we were given. */
static void make_room_for_sources(const struct rootfs_plan *rootfs)
{
	struct rlimit files;

	if (rootfs->steps.count > 100 && getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

/* CRIU saves no other. A shared pid namespace rules a checkpoint out, and may forbid the copy. */
static bool must_own_mounts(const struct container *container)
{
	const struct hardening *hardening = &container->blueprint->hardening;

	return hardening->own_mounts ||
	       (hardening->checkpoint && hardening->remap && container->summary.own_pid_namespace);
}

/* For the work that is done while the first process builds the container. */
struct site {
	struct container *container;
	const struct plan *plan;
	const struct id_maps *remap;
	bool stays; /* else a detour replaces that process */
};

static int at_birth(void *context, struct error *err)
{
	const struct site *site = context;

	return keeping_appoint(site->container, site->plan->confinement, err);
}

static int at_root(void *context, struct error *err)
{
	const struct site *site = context;
	const struct plan *plan = site->plan;

	if (site->stays && keeping_entrust(site->container, plan->confinement, err) < 0)
		return -1;
	return engine_layer_show(site->container, plan->proc, site->remap, &plan->rootfs, err);
}

static struct launch launch_as_planned(struct container *container, const struct plan *plan)
{
	return (struct launch){
		.arena = container->runtime->arena,
		.host = &container->runtime->host,
		.spec = plan->request->spec,
		.process = plan->process,
		.confinement = plan->confinement,
		.stand_in = plan->stand_in,
		.namespaces = &plan->namespaces,
		.cgroup = &container->summary.cgroup,
		.state = container_oci_state(container, CONTAINER_CREATING),
		.proc = plan->proc,
		.container_dir = container->dir,
		.rootfs = &plan->rootfs,
		.cgroup_request = &plan->cgroup,
		.forbid_namespaces = plan->rootfs.hardening->forbid_namespaces,
		.notes = &container->summary.notes,
	};
}

static int launch_init(struct container *container, struct plan *plan, const struct id_maps *remap,
		       struct detour *detour, struct error *err)
{
	struct workload_options options = plan->request->workload;
	struct launch launch = launch_as_planned(container, plan);
	struct site site = {container, plan, remap, !detour};
	AUTO_COURIER struct courier courier = COURIER_NONE;
	AUTO_CLOSE int gate = -1;

	if (keeping_begin(container, plan->confinement, &launch.enclosure, err) < 0 ||
	    keeping_connect_stdio(container, plan->process, &courier, &options, err) < 0 ||
	    (!plan->request->started_by_caller && (gate = gate_make(container->dir, err)) < 0))
		return -1;
	if (detour)
		detour->enclosure = launch.enclosure;
	options.report_root |= keeping_wants_root(container, plan->confinement);
	launch.options = &options;
	launch.remap = remap;
	launch.owns_mounts = !detour && must_own_mounts(container);
	launch.gate = gate;
	launch.meanwhile = &(struct meanwhile){&site, at_birth, at_root};
	return launch_process(&launch, &container->init, err);
}

static int build(struct container *container, struct plan *plan, struct detour *detour,
		 struct error *err)
{
	struct arena *arena = container->runtime->arena;
	struct id_maps maps;
	const struct id_maps *remap = container->blueprint->hardening.remap ? &maps : NULL;

	make_room_for_sources(&plan->rootfs);
	if (confine_provide(plan->confinement, err) < 0 ||
	    record_and_lease(container, plan, &maps, err) < 0 ||
	    engine_layer_hold(container, plan->proc, remap, &plan->rootfs, err) < 0 ||
	    cgroup_create(arena, &container->summary.cgroup, &plan->cgroup, err) < 0 ||
	    launch_init(container, plan, remap, detour, err) < 0 ||
	    outcome_prepare(container, &plan->rootfs, err) < 0)
		return -1;
	return detour ? detour->populate(detour->context, container, plan, err)
		      : building_commit(container, plan, err);
}

int building_commit(struct container *container, const struct plan *plan, struct error *err)
{
	const struct container_request *request = plan->request;
	struct summary *summary = &container->summary;

	if (keeping_hand_over(container, plan->confinement, err) < 0)
		return -1;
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
	if (!container)
		return;

	/* Without a pid in the record it would count as stopped, though it waits for us. */
	if (!container->summary.pid)
		workload_abort(&container->init);
	if (container_delete(container, true, &err) < 0)
		log_warning("%s is left for \"delete --force\": %s", container->id, err.text);
}

/* A `create` of the same id may have got ahead meanwhile, and its cgroup be what the plan met. */
static int fail_for_plan(struct container *container, const struct container_request *request,
			 struct error *err)
{
	struct error in_use;

	if (store_check_unused(container->runtime->root, request->id, &in_use) < 0 &&
	    in_use.code == EEXIST)
		*err = in_use;
	return outcome_keep_failure(container, request, err);
}

int building_run(struct runtime *runtime, const struct container_request *request,
		 struct detour *detour, struct container *container, struct error *err)
{
	AUTO_PLAN struct plan plan = PLAN_FOR(request, true);
	AUTO_CONTAINER struct container made = CONTAINER_NONE;

	made.runtime = runtime;
	made.id = request->id;
	made.audit = request->audit;
	made.transient = request->transient;
	if (store_check_unused(runtime->root, request->id, err) < 0)
		return -1;
	if (plan_make(&made, &plan, err) < 0)
		return fail_for_plan(&made, request, err);
	if (detour && detour->planned(detour->context, &made, &plan, err) < 0)
		return -1;

	made.dir = store_claim(runtime->root, request->id, err);
	if (made.dir < 0)
		return -1;
	made.locked = true;
	under_construction = &made;
	if (build(&made, &plan, detour, err) < 0) {
		container_abandon();
		return outcome_keep_failure(&made, request, err);
	}
	under_construction = NULL;
	*container = made;
	made = CONTAINER_NONE;
	return 0;
}

int container_create(struct runtime *runtime, const struct container_request *request,
		     struct container *container, struct error *err)
{
	return building_run(runtime, request, NULL, container, err);
}
