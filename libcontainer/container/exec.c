/* `exec`: another process in a container, confined as its first one is. */
#include <sched.h>

#include "base/fd.h"
#include "base/procfs.h"
#include "container/audit.h"
#include "container/keeping.h"
#include "container/kernel.h"
#include "launch/gate.h"
#include "launch/launch.h"
#include "layer/hold.h"

/* The status cannot tell, since a container that is paused may never have been started. */
static int check_clock_runs(const struct container *container, struct error *err)
{
	int waits = container->blueprint->hardening.deadline_ms
			    ? gate_is_closed(container->dir, err)
			    : 0;

	if (waits <= 0)
		return waits;
	return fail_code(err, EPERM,
			 "cannot exec before the start, from which the policy's deadline counts");
}

static int check_state(struct container *container, const struct exec_request *request,
		       struct error *err)
{
	int status = container_status(container, err);

	if (status == CONTAINER_STOPPED || status == CONTAINER_CREATING)
		return fail(err, "cannot exec in a stopped container");
	if (status == CONTAINER_PAUSED && !request->ignore_paused)
		return fail(err,
			    "cannot exec in a paused container (use --ignore-paused to override)");
	if (status < 0 || !container_blueprint(container, err) ||
	    runtime_protect_binary(container->runtime, container->blueprint->hardening.remap, err) <
		    0)
		return -1;
	return check_clock_runs(container, err) < 0 ? -1 : status;
}

/* As runc: what the process does not name is as for the container's first one. */
static void inherit(struct process *process, const struct process *first)
{
	if (!process->capabilities)
		process->capabilities = first->capabilities;
	if (!process->rlimits.count)
		process->rlimits = first->rlimits;
	if (!process->scheduler)
		process->scheduler = first->scheduler;
	if (!process->io_priority)
		process->io_priority = first->io_priority;
	if (!process->exec_cpu_affinity.initial && !process->exec_cpu_affinity.final)
		process->exec_cpu_affinity = first->exec_cpu_affinity;
	if (!process->apparmor_profile)
		process->apparmor_profile = first->apparmor_profile;
	if (!process->selinux_label)
		process->selinux_label = first->selinux_label;
	if (!process->oom_score_adj.set)
		process->oom_score_adj = first->oom_score_adj;
	if (!process->user.umask.set)
		process->user.umask = first->user.umask;
}

static int plan_process(struct container *container, const struct exec_request *request,
			struct host_side *side, struct error *err)
{
	const struct blueprint *blueprint = container->blueprint;
	const struct confine_request confine = {
		.id = container->id,
		.spec = &blueprint->spec,
		.process = request->process,
		.syscalls = &blueprint->hardening.syscalls,
		.is_exec = true,
		.user_namespace = blueprint->hardening.remap ||
				  spec_namespace(&blueprint->spec, CLONE_NEWUSER),
		.new_keyring = !blueprint->no_new_keyring,
		.report_denials = request->workload.report_denials,
	};
	const struct guest_request wanted = {.confine = confine,
					     .options = &request->workload,
					     .for_building = true,
					     .has_subgroup = request->subgroups.count};

	if (blueprint->spec.process)
		inherit(request->process, blueprint->spec.process);
	if (harden_exec(container->runtime->arena, &blueprint->policy, &blueprint->hardening,
			&blueprint->spec, request->process, err) < 0 ||
	    kernel_plan_process(container, wanted, side, err) < 0)
		return -1;
	return confine_provide(side->confinement, err);
}

static int admit(struct container *container, const struct exec_request *request,
		 struct workload *workload, struct error *err)
{
	if (keeping_admit(container, &request->workload, workload, err) == 0 &&
	    (request->workload.relayed_port ||
	     container_audit_exec(container, request->process, err) == 0) &&
	    launch_announce(&request->workload, workload, false, err) == 0)
		return 0;
	workload_abort(workload);
	return -1;
}

int container_exec_pattern(struct container *container, struct process *process, struct error *err)
{
	const struct blueprint *blueprint = container_blueprint(container, err);

	if (!blueprint ||
	    runtime_protect_binary(container->runtime, blueprint->hardening.remap, err) < 0)
		return -1;
	*process =
		blueprint->spec.process ? *blueprint->spec.process : (struct process){.cwd = "/"};
	return 0;
}

static int launch_into(struct container *container, const struct exec_request *request,
		       const struct host_side *side, enum container_status status,
		       struct workload *workload, struct error *err)
{
	__attribute__((cleanup(namespaces_close))) struct namespaces namespaces = NAMESPACES_NONE;
	const struct blueprint *blueprint = container->blueprint;
	AUTO_CLOSE int proc = procfs_open(err);
	const struct launch launch = {
		.arena = container->runtime->arena,
		.host = &container->runtime->host,
		.spec = &blueprint->spec,
		.process = side->process,
		.options = &request->workload,
		.confinement = side->confinement,
		.stand_in = side->stand_in,
		.namespaces = &namespaces,
		.cgroup = &container->summary.cgroup,
		.subgroups = &request->subgroups,
		.state = container_oci_state(container, status),
		.proc = proc,
		.container_dir = container->dir,
		.gate = -1,
	};

	if (proc < 0 || namespaces_from_container(&blueprint->spec, blueprint->hardening.remap,
						  container->summary.pid, container->init.pidfd,
						  &namespaces, err) < 0)
		return -1;
	return launch_process(&launch, workload, err);
}

/*
 * It runs without the lock, so that `resume` and `delete` can go on while a process waits in a
 * frozen cgroup. The pidfd keeps it out of any other container, and `delete` kills it with the
 * rest.
 */
int container_exec(struct container *container, const struct exec_request *request,
		   struct workload *workload, struct error *err)
{
	int status = check_state(container, request, err);
	AUTO_COURIER struct courier courier = COURIER_NONE;
	struct exec_request connected = *request;
	struct host_side side;

	/* With the lock, since couriers and keepers add to what `delete` removes. */
	if (status >= 0 && (plan_process(container, request, &side, err) < 0 ||
			    keeping_connect_stdio(container, side.process, &courier,
						  &connected.workload, err) < 0))
		status = -1;
	if (status >= 0)
		keeping_renew(container, side.confinement);
	container_unlock(container);
	if (status < 0 || hold_adopt(container->dir, err) < 0 ||
	    launch_into(container, &connected, &side, (enum container_status)status, workload,
			err) < 0)
		return -1;
	return admit(container, request, workload, err);
}
