/* `start`: lets a created container run its program. */
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "container/audit.h"
#include "container/building.h"
#include "container/keeping.h"
#include "container/kernel.h"
#include "launch/gate.h"
#include "policy/empty_network.h"

static int check_startable(struct container *container, struct error *err)
{
	switch (container_status(container, err)) {
	case CONTAINER_CREATED:
		return 0;
	case CONTAINER_RUNNING:
		return fail(err, "cannot start an already running container");
	case CONTAINER_PAUSED:
		return fail(err, "cannot start a container in the paused state");
	case CONTAINER_CREATING:
	case CONTAINER_STOPPED:
		return fail(err, "cannot start a container that has stopped");
	default:
		return -1;
	}
}

/* The clock starts after the audit line, so that a slow log takes none of the container's time. */
int building_prepare_start(struct container *container, struct error *err)
{
	const struct blueprint *blueprint = container_blueprint(container, err);

	if (!blueprint)
		return -1;
	if (blueprint->hardening.needs_empty_network &&
	    empty_network_check(container->runtime->arena, container->summary.pid, err) < 0)
		return -1;
	return container_audit_start(container, err) < 0 ? -1 : keeping_start(container, err);
}

static int let_go(struct container *container, struct error *err)
{
	if (container->init.channel >= 0)
		return workload_release(&container->init, err);
	return gate_open(container->dir, err);
}

/* An engine gives up on a container that did not start, and clears away only one that has stopped.
 */
static int fail_and_stop(struct container *container)
{
	struct error ignored;

	if (container_signal(container, SIGKILL, false, &ignored) == 0)
		workload_await_end(&container->init, deadline_after(10 * NS_PER_SECOND));
	return -1;
}

/* The specification has a container destroyed when its poststart hook fails. */
static int run_poststart_hooks(struct container *container, struct error *err)
{
	const struct hook_context context = {
		.state = container_oci_state(container, CONTAINER_RUNNING),
		.directory = container->summary.bundle,
		.container = -1,
	};
	struct error cleaning;

	if (hooks_run(&container->blueprint->spec, HOOK_POSTSTART, &context, err) == 0)
		return 0;
	if (container_delete(container, true, &cleaning) < 0 && cleaning.code != CONTAINER_UNKNOWN)
		log_warning("%s is left for \"delete --force\": %s", container->id, cleaning.text);
	return -1;
}

int container_start(struct container *container, struct error *err)
{
	bool by_creator = container->init.channel >= 0;

	if (!by_creator &&
	    (container_lock(container, err) < 0 || check_startable(container, err) < 0))
		return -1;
	if (kernel_settle_network(container, err) < 0 ||
	    (container->summary.needs_blueprint && building_prepare_start(container, err) < 0) ||
	    let_go(container, err) < 0)
		return fail_and_stop(container);
	if (!container->transient)
		container_unlock(container);
	return container->summary.needs_blueprint ? run_poststart_hooks(container, err) : 0;
}
