/* `delete`: undoes what the record names, in an order that a crash lets the next try repeat. */
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "container/audit.h"
#include "container/outcome.h"
#include "keeper/courier.h"
#include "layer/hold.h"
#include "state/lease.h"
#include "state/store.h"

#define PATIENCE (30 * NS_PER_SECOND)

/* A command that holds the lock may be waiting on the container, or on its hook. */
static int lock_for_delete(struct container *container, bool force, struct error *err)
{
	int locked = container_try_lock(container, err);
	struct error ignored;

	if (locked)
		return locked < 0 ? -1 : 0;
	if (force && container->summary.bundle &&
	    cgroup_signal(&container->summary.cgroup, SIGKILL, &ignored) < 0)
		container_signal(container, SIGKILL, false, &ignored);
	return container_lock(container, err);
}

static int check_deletable(struct container *container, int status, struct error *err)
{
	struct ids pids = {0};

	if (status == CONTAINER_RUNNING || status == CONTAINER_PAUSED)
		return fail(err, "cannot delete container %s that is not stopped: %s",
			    container->id, container_status_name((enum container_status)status));
	if (container->damage && cgroup_is_owned(&container->summary.cgroup) &&
	    cgroup_processes(container->runtime->arena, &container->summary.cgroup, &pids, err) ==
		    0 &&
	    pids.count)
		return fail(err, "container %s has a damaged record and still runs; use --force",
			    container->id);
	return 0;
}

static int end_init(struct container *container, int status, struct error *err)
{
	struct error ignored;

	/* Without state.json only the cgroup knows it. If that fails, release() will say why. */
	if (!container->summary.pid && cgroup_is_owned(&container->summary.cgroup))
		cgroup_signal(&container->summary.cgroup, SIGKILL, &ignored);
	if (status != CONTAINER_STOPPED) {
		if (container_signal(container, SIGKILL, false, err) < 0 && err->code != ESRCH)
			return -1;
		if (workload_await_end(&container->init, deadline_after(PATIENCE)) <= 0)
			return fail_code(err, EBUSY, "container init still running");
	}
	return container->init.pid && container_wait(container, err) < 0 && err->code != ECHILD ? -1
												: 0;
}

/* A blueprint that cannot be read must not keep a container from being removed. */
static const struct blueprint *blueprint_if_needed(struct container *container)
{
	struct error err;

	if (!container->summary.needs_blueprint)
		return NULL;

	/* Another command's `update` may have changed the limits that the last line gives. */
	if (container->blueprint && container->blueprint->audit_log && !container->transient)
		record_read_blueprint(container->runtime->arena, container->dir,
				      &(struct summary){0}, container->blueprint, &err);
	if (!container_blueprint(container, &err))
		log_warning("no poststop hook is run, and no audit record written: %s", err.text);
	else if (container_audit_end(container, &err) < 0)
		log_warning("%s", err.text);
	return container->blueprint;
}

static int release(struct container *container, struct error *err)
{
	const struct runtime *runtime = container->runtime;
	bool knows_cgroup = container->summary.bundle != NULL;

	if ((knows_cgroup && cgroup_destroy(&container->summary.cgroup, err) < 0) ||
	    hold_release(container_path(container), container->dir, err) < 0)
		return -1;
	courier_await_all(container->dir);

	/* While processes may still have those ids, no other container may get them. */
	if (!knows_cgroup && container->damage)
		log_warning("the record is unreadable (%s), so any process or cgroup of %s is left",
			    container->damage, container->id);
	else if (runtime->host.privileged &&
		 lease_release(host_shared_directory(&runtime->host), container->dir, err) < 0)
		return -1;
	return store_remove(runtime->root, container->id, container->dir, err);
}

int container_delete(struct container *container, bool force, struct error *err)
{
	struct hook_context context = {.container = -1};
	const struct blueprint *blueprint;
	int status;

	if (lock_for_delete(container, force, err) < 0)
		return -1;
	status = container_status(container, err);
	if (status < 0 || (!force && check_deletable(container, status, err) < 0) ||
	    end_init(container, status, err) < 0)
		return -1;

	/* The keeper stays for as long as an init that we could not find. */
	if (!container->damage || cgroup_is_owned(&container->summary.cgroup))
		container_tally(container);
	blueprint = blueprint_if_needed(container);
	outcome_keep(container);
	status = release(container, err);
	keeper_reap(&container->keeper);

	/* Without root it is in the cgroup of its creator, who may want to remove that next. */
	if (container->tally && !container->runtime->host.privileged)
		keeper_await_exit(container->tally);
	if (status < 0)
		return -1;
	container_unlock(container);
	if (!blueprint)
		return 0;
	context.state = container_oci_state(container, CONTAINER_STOPPED);
	context.directory = container->summary.bundle;
	return hooks_run(&blueprint->spec, HOOK_POSTSTOP, &context, err);
}

static int sweep_one(struct runtime *runtime, const char *id, struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	const struct blueprint *blueprint;
	int locked;

	container.runtime = runtime;
	container.id = id;
	container.dir = store_open(runtime->root, id, err);
	locked = container.dir < 0 ? -1 : container_try_lock(&container, err);
	if (locked <= 0)
		return locked;
	blueprint = container_blueprint(&container, err);
	if (!blueprint && err->code != ENOENT && err->code != EBADMSG)
		return -1;
	return !blueprint || blueprint->transient ? container_delete(&container, true, err) : 0;
}

int container_sweep(struct runtime *runtime, struct error *err)
{
	struct strings ids = {0};

	if (container_list(runtime, &ids, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	FOR_EACH(id, &ids)
		if (sweep_one(runtime, *id, err) < 0 && err->code != CONTAINER_UNKNOWN)
			log_warning("clear what is left of %s: %s", *id, err->text);
	return 0;
}
