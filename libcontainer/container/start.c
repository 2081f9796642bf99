/* `start`: lets a created container run its program. */
#include <signal.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "container/audit.h"
#include "container/deadline.h"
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

/* The audit line comes last, since it cannot be taken back. */
static int prepare(struct container *container, struct error *err)
{
	const struct blueprint *blueprint = container_blueprint(container, err);
	AUTO_CLOSE int watcher = -1;

	if (!blueprint)
		return -1;
	if (blueprint->hardening.needs_empty_network &&
	    empty_network_check(container->runtime->arena, container->summary.pid, err) < 0)
		return -1;
	if (blueprint->hardening.deadline_ms && !blueprint->transient) {
		watcher = deadline_watch(container, blueprint->hardening.deadline_ms, err);
		if (watcher < 0)
			return -1;
	}
	if (container_audit_start(container, err) == 0)
		return 0;
	if (watcher >= 0)
		pidfd_send_signal(watcher, SIGKILL, NULL, 0);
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
	bool needs_blueprint;

	if (!by_creator &&
	    (container_lock(container, err) < 0 || check_startable(container, err) < 0))
		return -1;
	needs_blueprint = container->summary.needs_blueprint;
	if ((needs_blueprint && prepare(container, err) < 0) ||
	    (by_creator ? workload_release(&container->init, err)
			: gate_open(container->dir, err)) < 0)
		return -1;
	if (!container->transient)
		container_unlock(container);
	return needs_blueprint ? run_poststart_hooks(container, err) : 0;
}
