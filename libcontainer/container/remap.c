#include "container/remap.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>

#include "base/fd.h"
#include "base/number.h"
#include "base/process.h"
#include "rootfs/unshifted.h"
#include "state/lease.h"

/* Among the ids that systemd keeps for dynamic users, which own no file of an image. */
#define FIRST_SPARE_ID 61184U
#define SPARE_IDS 4096U

/* Each takes up to two lines of a map, which the kernel wants in one page. */
#define MOST_EXCEPTIONS 64

/* The pid in "/proc/PID/ns/...", or 0. */
static pid_t process_of(struct arena *arena, const char *path)
{
	struct strings parts = text_split(arena, path, "/");
	uint32_t pid;

	if (parts.count != 4 || !text_equal(parts.items[0], "proc") ||
	    !text_equal(parts.items[2], "ns") || !parse_u32(parts.items[1], &pid) ||
	    pid > INT32_MAX)
		return 0;
	return (pid_t)pid;
}

/* Processes that share a pid or ipc namespace signal each other and share memory by their ids. */
static int find_pod(struct arena *arena, int proc, const struct spec *spec, struct remap_plan *plan,
		    struct error *err)
{
	const struct namespace_entry *ipc = spec_namespace(spec, CLONE_NEWIPC);
	const struct namespace_entry *pids = spec_namespace(spec, CLONE_NEWPID);
	const char *path = ipc && ipc->path ? ipc->path : pids ? pids->path : NULL;
	pid_t pid = path ? process_of(arena, path) : 0;
	struct id_maps maps;

	if (!pid) {
		plan->pod = path;
		return 0;
	}
	if (user_namespace_read_maps(arena, proc, pid, &maps, err) < 0)
		return -1;
	plan->has_pod_range = id_mappings_to_host(&maps.uids, 0, &plan->pod_range.first_uid) &&
			      id_mappings_to_host(&maps.gids, 0, &plan->pod_range.first_gid);
	return 0;
}

int remap_plan_make(struct runtime *runtime, int proc, const struct rootfs_plan *rootfs,
		    struct remap_plan *plan, struct error *err)
{
	if (id_pool_load(&plan->pool, err) < 0 ||
	    find_pod(runtime->arena, proc, rootfs->spec, plan, err) < 0)
		return -1;
	return unshifted_find_groups(runtime->arena, &runtime->host, proc, rootfs,
				     &plan->own_groups, err);
}

static bool maps_id(const struct id_mappings *mappings, uint32_t id)
{
	uint32_t host_id;

	return id_mappings_to_host(mappings, id, &host_id);
}

static int compare_ids(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

int remap_mappings(struct arena *arena, uint32_t first, const struct ids *used,
		   const struct ids *own, struct id_mappings *mappings, struct error *err)
{
	struct id_mappings exceptions = {0};
	struct ids holes = {0};
	uint32_t next = 0;

	FOR_EACH(id, own) {
		*list_add(arena, &exceptions) = (struct id_mapping){*id, *id, 1};
		if (*id < RANGE_SIZE)
			*list_add(arena, &holes) = *id;
	}
	FOR_EACH(id, used) {
		uint32_t spare = *id % SPARE_IDS;

		if (*id < RANGE_SIZE || maps_id(&exceptions, *id))
			continue;
		for (uint32_t tries = 0; ids_contain(used, FIRST_SPARE_ID + spare) ||
					 ids_contain(&holes, FIRST_SPARE_ID + spare);
		     spare = (spare + 1) % SPARE_IDS)
			if (++tries > SPARE_IDS)
				return fail(err, "process.user: no id is free for %u", *id);
		if (exceptions.count >= MOST_EXCEPTIONS)
			return fail(err, "process.user: more than %d ids above 65535",
				    MOST_EXCEPTIONS);
		*list_add(arena, &exceptions) =
			(struct id_mapping){*id, first + FIRST_SPARE_ID + spare, 1};
		*list_add(arena, &holes) = FIRST_SPARE_ID + spare;
	}
	*list_add(arena, &holes) = RANGE_SIZE;
	qsort(holes.items, holes.count, sizeof(*holes.items), compare_ids);
	*mappings = (struct id_mappings){0};
	FOR_EACH(hole, &holes) {
		if (*hole > next)
			*list_add(arena, mappings) =
				(struct id_mapping){next, first + next, *hole - next};
		next = *hole + 1;
	}
	FOR_EACH(exception, &exceptions)
		*list_add(arena, mappings) = *exception;
	return 0;
}

int remap_lease(struct container *container, const struct spec *spec, const struct remap_plan *plan,
		struct id_maps *maps, struct error *err)
{
	struct arena *arena = container->runtime->arena;
	const struct lease_request request = {
		.shared_directory = host_shared_directory(&container->runtime->host),
		.pool = &plan->pool,
		.holder_path = container_path(container),
		.holder_dir = container->dir,
		.wanted = plan->has_pod_range ? &plan->pod_range : NULL,
		.pod = plan->pod,
	};
	struct ids uids = {0};
	struct ids gids = {0};
	struct id_range range;

	if (spec->process) {
		*list_add(arena, &uids) = spec->process->user.uid;
		*list_add(arena, &gids) = spec->process->user.gid;
		FOR_EACH(gid, &spec->process->user.additional_gids)
			*list_add(arena, &gids) = *gid;
	}
	FOR_EACH(device, &spec->platform.devices) {
		*list_add(arena, &uids) = device->uid;
		*list_add(arena, &gids) = device->gid;
	}
	if (lease_take(&request, &range, err) < 0 ||
	    remap_mappings(arena, range.first_uid, &uids, &(struct ids){0}, &maps->uids, err) < 0)
		return -1;
	return remap_mappings(arena, range.first_gid, &gids, &plan->own_groups, &maps->gids, err);
}

int remap_user_namespace(struct runtime *runtime, int proc, const struct spec *spec,
			 const struct id_maps *maps, struct error *err)
{
	const struct namespace_entry *pids = spec_namespace(spec, CLONE_NEWPID);
	pid_t pid = pids && pids->path ? process_of(runtime->arena, pids->path) : 0;
	AUTO_CLOSE int pidfd = pid ? pidfd_open(pid, 0) : -1;
	AUTO_CLOSE int shared = -1;
	struct id_maps theirs;

	if (pidfd >= 0)
		shared = openat(proc, arena_printf(runtime->arena, "%d/ns/user", pid),
				O_RDONLY | O_CLOEXEC);

	/* The maps are that namespace's only if the process still lives after they are read. */
	if (shared >= 0 && user_namespace_read_maps(runtime->arena, proc, pid, &theirs, err) == 0 &&
	    id_maps_equal(maps, &theirs) && process_await_end(pidfd, 0) == 0)
		return fd_take(&shared);
	return user_namespace_make_for(&runtime->host, proc, maps, maps->uids.items[0].host_id,
				       err);
}
