/* What can be done to a live container: signals, freezing and new limits. */
#include <signal.h>

#include "base/process.h"
#include "container/audit.h"
#include "container/kernel.h"
#include "layer/hold.h"

static int fail_not_running(struct error *err)
{
	return fail_code(err, ESRCH, "container not running");
}

int container_signal(struct container *container, int signal, bool all, struct error *err)
{
	const struct summary *summary = &container->summary;
	int status = container_status(container, err);
	bool lives = status != CONTAINER_STOPPED && status != CONTAINER_CREATING;

	if (status < 0)
		return -1;

	/* On the host, the signal would reach the other kernel's processes and not the workload's.
	 */
	if (kernel_backend(container) && signal && signal != SIGKILL && lives &&
	    status != CONTAINER_CREATED)
		return kernel_backend(container)->signal(container->init.pidfd, signal, all, err);
	if (kernel_backend(container) && signal != SIGKILL && lives)
		all = false;

	/* Outside a pid namespace of its own, the other processes would outlive init. */
	if (signal == SIGKILL && summary->pid && !summary->own_pid_namespace)
		all = true;
	if (all && cgroup_is_owned(&summary->cgroup) &&
	    (lives || (summary->pid && !summary->own_pid_namespace)))
		return cgroup_signal(&summary->cgroup, signal, err);
	if (!lives)
		return all ? 0 : fail_not_running(err);
	if (pidfd_send_signal(container->init.pidfd, signal, NULL, 0) < 0)
		return errno == ESRCH ? fail_not_running(err)
				      : fail_errno(err, "signal the container");

	/*
	 * On cgroup v1 not even SIGKILL reaches a frozen process, and init waits for all others,
	 * which the container may have frozen by itself. A `delete` may take the cgroup meanwhile.
	 */
	if (signal == SIGKILL && cgroup_is_owned(&summary->cgroup) &&
	    (status == CONTAINER_PAUSED || summary->cgroup.layout != CGROUP_V2) &&
	    cgroup_signal(&summary->cgroup, SIGKILL, err) < 0)
		return err->code == ENOENT || err->code == ENODEV ? 0 : -1;
	return 0;
}

static int locked_status(struct container *container, struct error *err)
{
	return container_lock(container, err) < 0 ? -1 : container_status(container, err);
}

int container_pause(struct container *container, struct error *err)
{
	int status = locked_status(container, err);
	struct error ignored;

	if (status != CONTAINER_CREATED && status != CONTAINER_RUNNING)
		return status < 0 ? -1 : fail_not_running(err);
	if (cgroup_set_frozen(&container->summary.cgroup, true, err) < 0)
		return -1;

	/* Engines pause a container to commit it. */
	if (hold_save(container->dir, err) == 0)
		return 0;
	cgroup_set_frozen(&container->summary.cgroup, false, &ignored);
	return -1;
}

int container_resume(struct container *container, struct error *err)
{
	int status = locked_status(container, err);

	if (status != CONTAINER_PAUSED)
		return status < 0 ? -1 : fail(err, "container not paused");
	return cgroup_set_frozen(&container->summary.cgroup, false, err);
}

static bool policy_limits_cpu(const struct policy *policy)
{
	return policy->millicpus.max || policy->millicpus.fallback;
}

static int set_limits(struct container *container, const struct resources *limits,
		      struct error *err)
{
	const struct backend *backend = kernel_backend(container);
	const struct resources widened = kernel_cgroup_limits(container, limits);

	if (cgroup_update(container->runtime->arena, &container->summary.cgroup, &widened, err) < 0)
		return -1;
	return backend ? backend->set_limits(container->init.pidfd, limits, err) : 0;
}

int container_update(struct container *container, struct resources *update, struct error *err)
{
	struct arena *arena = container->runtime->arena;
	int status = locked_status(container, err);
	const struct cgroup *cgroup = &container->summary.cgroup;
	struct cpu_resources cpu = {0};
	const struct blueprint *blueprint;

	if (status < 0 || status == CONTAINER_STOPPED)
		return status < 0 ? -1 : fail_not_running(err);
	blueprint = container_blueprint(container, err);
	if (!blueprint ||
	    (policy_limits_cpu(&blueprint->policy) &&
	     cgroup_read_cpu(arena, cgroup, &cpu, err) < 0) ||
	    harden_resources(arena, &blueprint->policy, &blueprint->hardening, &cpu, update, err) <
		    0)
		return -1;
	if (container_audit_check(container, err) < 0 || set_limits(container, update, err) < 0)
		return -1;
	return container_audit_update(container, update, err);
}
