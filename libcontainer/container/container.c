/* The handle on a container: opening, locking, and what state it is in. */
#include "container/container.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/process.h"
#include "confine/apparmor.h"
#include "launch/binary.h"
#include "launch/gate.h"

int runtime_init(struct arena *arena, struct runtime *runtime, struct error *err)
{
	const char *runtime_directory = getenv("XDG_RUNTIME_DIR");
	struct host host;

	if (host_probe(arena, &host, err) < 0)
		return -1;
	if (host.privileged)
		apparmor_leave_rootless_profile();
	*runtime = (struct runtime){
		.arena = arena,
		.host = host,
		.root = "/run/redoubt",
		.rootless_cgroups = !host.privileged,
	};
	if (!host.privileged && runtime_directory && runtime_directory[0] == '/')
		runtime->root = arena_printf(arena, "%s/redoubt", runtime_directory);
	return 0;
}

int runtime_protect_binary(struct runtime *runtime, bool remapped, struct error *err)
{
	if (runtime->binary_is_safe)
		return 0;
	if (binary_protect(&runtime->host, remapped, runtime->argv, err) < 0)
		return -1;
	runtime->binary_is_safe = !remapped;
	return 0;
}

const char *container_status_name(enum container_status status)
{
	static const char *const names[] = {"creating", "created", "running", "paused", "stopped"};

	return names[status];
}

const char *container_path(const struct container *container)
{
	return arena_printf(container->runtime->arena, "%s/%s", container->runtime->root,
			    container->id);
}

void container_close(struct container *container)
{
	container_unlock(container);
	fd_close(&container->dir);
	keeper_close(&container->keeper);
	workload_close(&container->init);
}

/* Without state.json, `create` is under way or was cut short, and setup.json has the summary. */
static int read_summary(struct container *container, struct error *err)
{
	struct arena *arena = container->runtime->arena;

	container->damage = NULL;
	if (record_read_state(arena, container->dir, &container->summary, err) == 0)
		return 0;
	if (err->code == EBADMSG)
		container->damage = arena_strdup(arena, err->text);
	else if (err->code != ENOENT)
		return -1;
	if (record_read_blueprint(arena, container->dir, &container->summary, NULL, err) == 0)
		return 0;
	if (err->code == EBADMSG)
		container->damage = arena_strdup(arena, err->text);
	return err->code == EBADMSG || err->code == ENOENT ? 0 : -1;
}

static int take_lock(struct container *container, bool wait, struct error *err)
{
	if (store_lock(container->dir, wait, err) < 0)
		return -1;
	container->locked = true;

	/* Once it has a pid, the summary never changes. */
	return container->summary.pid ? 0 : read_summary(container, err);
}

int container_lock(struct container *container, struct error *err)
{
	return container->locked ? 0 : take_lock(container, true, err);
}

int container_try_lock(struct container *container, struct error *err)
{
	if (container->locked || take_lock(container, false, err) == 0)
		return 1;
	return err->code == EWOULDBLOCK ? 0 : -1;
}

void container_unlock(struct container *container)
{
	if (container->locked)
		store_unlock(container->dir);
	container->locked = false;
}

int container_open(struct runtime *runtime, const char *id, enum container_access access,
		   struct container *container, struct error *err)
{
	struct container opened = CONTAINER_NONE;

	opened.runtime = runtime;
	opened.id = id;
	opened.dir = store_open(runtime->root, id, err);
	if (opened.dir < 0)
		return -1;
	if ((access == CONTAINER_CHANGE ? container_lock : read_summary)(&opened, err) < 0) {
		container_close(&opened);
		return -1;
	}
	*container = opened;
	return 0;
}

int container_check_record(const struct container *container, struct error *err)
{
	if (container->damage)
		return fail(err,
			    "the container's record is damaged (%s); \"delete --force\" removes it",
			    container->damage);
	return container->summary.bundle ? 0 : store_fail_unknown(err);
}

int container_list(struct runtime *runtime, struct strings *ids, struct error *err)
{
	return directory_list(runtime->arena, AT_FDCWD, runtime->root, ids, err);
}

struct blueprint *container_blueprint(struct container *container, struct error *err)
{
	struct arena *arena = container->runtime->arena;
	struct summary earlier;
	struct blueprint *blueprint;

	if (container->blueprint)
		return container->blueprint;
	blueprint = arena_new(arena, struct blueprint);
	if (record_read_blueprint(arena, container->dir, &earlier, blueprint, err) < 0)
		return NULL;
	return container->blueprint = blueprint;
}

/* 1 while init lives; container->init.pidfd is then its own. */
static int init_lives(struct container *container, struct error *err)
{
	struct workload *init = &container->init;
	int ended;

	if (init->pidfd < 0) {
		init->pidfd =
			process_open(container->summary.pid, container->summary.start_time, err);
		return init->pidfd >= 0 ? 1 : err->code == ESRCH ? 0 : -1;
	}
	ended = process_await_end(init->pidfd, 0);
	return ended < 0 ? fail_errno(err, "poll the container's process") : !ended;
}

int container_status(struct container *container, struct error *err)
{
	int answer;

	/* A `create` that is still under way holds the lock. */
	if (!container->summary.pid && !container->locked) {
		answer = container_try_lock(container, err);
		container_unlock(container);
		if (answer <= 0)
			return answer < 0 ? -1 : CONTAINER_CREATING;
	}
	answer = container->summary.pid ? init_lives(container, err) : 0;
	if (answer <= 0)
		return answer < 0 ? -1 : CONTAINER_STOPPED;
	answer = cgroup_is_frozen(&container->summary.cgroup, err);
	if (answer)
		return answer < 0 ? -1 : CONTAINER_PAUSED;
	answer = gate_is_closed(container->dir, err);
	return answer < 0 ? -1 : answer ? CONTAINER_CREATED : CONTAINER_RUNNING;
}

struct oci_state container_oci_state(const struct container *container,
				     enum container_status status)
{
	return (struct oci_state){
		.id = container->id,
		.status = container_status_name(status),
		.pid = status == CONTAINER_STOPPED ? 0 : container->summary.pid,
		.bundle = container->summary.bundle,
		.annotations = &container->summary.annotations,
	};
}

int container_wait(struct container *container, struct error *err)
{
	int status;

	if (container->wait_status.set)
		return (int)container->wait_status.value;
	status = container->init.pid ? workload_wait(&container->init) : (errno = ECHILD, -1);
	if (status < 0)
		return fail_errno(err, "wait for the container");
	container->wait_status = (struct optional_u32){(uint32_t)status, true};
	return status;
}
