#include "container/remap.h"

#include <dirent.h>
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

/* Each takes two lines of a map, which the kernel wants in one page; three among the large ids. */
#define MOST_EXCEPTIONS 64
#define MOST_EXCEPTIONS_WITH_LARGE_IDS 40

/* How much of a volume's top directory is searched for owners that are larger still. */
#define MOST_ENTRIES_SEEN 64
#define MOST_OWNERS_FOUND 16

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

static void need(struct arena *arena, struct ids *ids, uint32_t id)
{
	if (id && !ids_contain(ids, id))
		*list_add(arena, ids) = id;
}

static void need_configs_ids(struct arena *arena, const struct rootfs_plan *rootfs,
			     struct remap_plan *plan)
{
	const struct spec *spec = rootfs->spec;
	bool keeps = rootfs->hardening->keep_ids;

	if (spec->process) {
		const struct user *user = &spec->process->user;
		struct ids *gids = keeps ? &plan->gids.own : &plan->gids.named;

		need(arena, keeps ? &plan->uids.own : &plan->uids.named, user->uid);
		need(arena, gids, user->gid);
		FOR_EACH(gid, &user->additional_gids)
			need(arena, gids, *gid);
	}
	FOR_EACH(device, &spec->platform.devices) {
		need(arena, &plan->uids.named, device->uid);
		need(arena, &plan->gids.named, device->gid);
	}
}

static void need_owner(struct arena *arena, int dir, const char *name, struct remap_plan *plan)
{
	uint64_t end = (uint64_t)RANGE_SIZE + plan->pool.large_ids;
	struct stat status;

	if (fstatat(dir, name, &status, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0)
		return;
	if (status.st_uid >= end && plan->uids.named.count < MOST_OWNERS_FOUND)
		need(arena, &plan->uids.named, status.st_uid);
	if (status.st_gid >= end && plan->gids.named.count < MOST_OWNERS_FOUND)
		need(arena, &plan->gids.named, status.st_gid);
}

/* For owners beyond the large ids, and for hosts that have none. */
static void need_owners(struct arena *arena, const struct mount_step *step, struct remap_plan *plan)
{
	AUTO_CLOSE int source = unshifted_open_source(step);
	AUTO_CLOSE int top = source < 0 ? -1 : openat(source, ".", O_RDONLY | O_CLOEXEC);
	_Alignas(struct dirent64) char entries[MOST_ENTRIES_SEEN * 32];
	ssize_t size = top < 0 ? 0 : getdents64(top, entries, sizeof(entries));
	const struct dirent64 *entry;

	if (source >= 0)
		need_owner(arena, source, "", plan);
	for (ssize_t at = 0; at < size; at += entry->d_reclen) {
		entry = (const void *)(entries + at);
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			need_owner(arena, top, entry->d_name, plan);
	}
}

int remap_plan_make(struct runtime *runtime, int proc, const struct rootfs_plan *rootfs,
		    struct remap_plan *plan, struct error *err)
{
	if (id_pool_load(&plan->pool, err) < 0 ||
	    find_pod(runtime->arena, proc, rootfs->spec, plan, err) < 0)
		return -1;
	need_configs_ids(runtime->arena, rootfs, plan);
	FOR_EACH(step, &rootfs->steps)
		need_owners(runtime->arena, step, plan);
	return unshifted_find_groups(runtime->arena, &runtime->host, proc, rootfs, &plan->gids.own,
				     err);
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

/* Adds the lines for `whole`, but for the ids in `holes`, which are sorted. */
static void map_around(struct arena *arena, struct id_mapping whole, const struct ids *holes,
		       struct id_mappings *mappings)
{
	FOR_EACH(hole, holes) {
		uint32_t before = *hole - whole.container_id;

		if (before >= whole.size)
			continue;
		if (before)
			*list_add(arena, mappings) =
				(struct id_mapping){whole.container_id, whole.host_id, before};
		whole = (struct id_mapping){*hole + 1, whole.host_id + before + 1,
					    whole.size - before - 1};
	}
	if (whole.size)
		*list_add(arena, mappings) = whole;
}

int remap_mappings(struct arena *arena, uint32_t first, struct id_mapping large,
		   const struct id_needs *needs, struct id_mappings *mappings, struct error *err)
{
	struct id_mappings exceptions = {0};
	struct ids holes = {0};

	FOR_EACH(id, &needs->own) {
		*list_add(arena, &exceptions) = (struct id_mapping){*id, *id, 1};
		*list_add(arena, &holes) = *id;
		if (*id - large.host_id < large.size)
			large.size = *id - large.host_id;
	}
	FOR_EACH(id, &needs->named) {
		uint32_t spare = *id % SPARE_IDS;

		if (*id < RANGE_SIZE || maps_id(&exceptions, *id))
			continue;
		for (uint32_t tries = 0; ids_contain(&needs->named, FIRST_SPARE_ID + spare) ||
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
		*list_add(arena, &holes) = *id;
	}
	if (holes.count)
		qsort(holes.items, holes.count, sizeof(*holes.items), compare_ids);
	*mappings = (struct id_mappings){0};
	map_around(arena, (struct id_mapping){0, first, RANGE_SIZE}, &holes, mappings);
	FOR_EACH(exception, &exceptions)
		*list_add(arena, mappings) = *exception;
	if (exceptions.count <= MOST_EXCEPTIONS_WITH_LARGE_IDS)
		map_around(arena, large, &holes, mappings);
	return 0;
}

static int make_maps(struct arena *arena, const struct remap_plan *plan, struct id_range range,
		     struct id_maps *maps, struct error *err)
{
	const struct id_pool *pool = &plan->pool;
	const struct id_mapping uids = {RANGE_SIZE, pool->large_start.first_uid, pool->large_ids};
	const struct id_mapping gids = {RANGE_SIZE, pool->large_start.first_gid, pool->large_ids};

	if (remap_mappings(arena, range.first_uid, uids, &plan->uids, &maps->uids, err) < 0)
		return -1;
	return remap_mappings(arena, range.first_gid, gids, &plan->gids, &maps->gids, err);
}

int remap_explain(struct runtime *runtime, const struct rootfs_plan *rootfs,
		  const struct remap_plan *plan, struct changes *changes, struct error *err)
{
	struct id_maps maps;

	if (make_maps(runtime->arena, plan, plan->pool.start, &maps, err) < 0)
		return -1;
	return unshifted_explain(runtime->arena, &runtime->host, rootfs, &maps, changes, err);
}

void remap_describe_limits(struct arena *arena, const struct remap_plan *plan,
			   struct changes *changes)
{
	const char *texts[] = {
		arena_printf(
			arena,
			"ids above %u work only where the config names them or they own the "
			"top of a volume; redoubt-large in /etc/subuid and /etc/subgid gives more",
			RANGE_SIZE - 1 + plan->pool.large_ids),
		"the kernel lets only the host's root make devices, set trusted.* attributes, and "
		"write to a set-id file without clearing the bit",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*list_add(arena, changes) = (struct change){.setting = "remap", .text = texts[i]};
}

int remap_lease(struct container *container, const struct remap_plan *plan, struct id_maps *maps,
		struct error *err)
{
	const struct lease_request request = {
		.shared_directory = host_shared_directory(&container->runtime->host),
		.pool = &plan->pool,
		.holder_path = container_path(container),
		.holder_dir = container->dir,
		.wanted = plan->has_pod_range ? &plan->pod_range : NULL,
		.pod = plan->pod,
	};
	struct id_range range;

	if (lease_take(&request, &range, err) < 0)
		return -1;
	return make_maps(container->runtime->arena, plan, range, maps, err);
}

int remap_user_namespace(struct runtime *runtime, int proc, const struct spec *spec,
			 const struct id_maps *maps, struct error *err)
{
	const struct namespace_entry *pids = spec_namespace(spec, CLONE_NEWPID);
	pid_t pid = pids && pids->path && !spec->platform.hides_files
			    ? process_of(runtime->arena, pids->path)
			    : 0;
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
