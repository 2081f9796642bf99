/* A new workspace. It is made among the pending, and is there for others once it runs. */
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/number.h"
#include "workspace/entering.h"
#include "workspace/host_paths.h"
#include "workspace/life.h"
#include "workspace/racks.h"
#include "workspace/tidying.h"
#include "workspace/waking.h"

/* Its files count as its memory, and no kill frees them. This much must be left to work in. */
static uint64_t memory_beside_files(uint64_t memory_bytes)
{
	return MIN(memory_bytes / 4, 64 * MIB);
}

struct job_limits workspace_limits(struct arena *arena, const struct job_description *job)
{
	const struct job_limits usual = job_default_limits(job->policy);
	struct job_limits limits = usual;
	uint64_t most;

	limits.output_bytes = 0;
	job_limits_replace(&limits, &job->limits);
	if (!limits.memory_bytes)
		return limits;
	if (!job->limits.scratch_bytes && job->limits.memory_bytes > usual.memory_bytes &&
	    usual.memory_bytes)
		limits.scratch_bytes += (limits.memory_bytes - usual.memory_bytes) / 2;
	if (!job->limits.scratch_bytes)
		limits.scratch_bytes = MIN(limits.scratch_bytes, limits.memory_bytes / 4 * 3);
	if (!job->limits.memory_bytes && limits.scratch_bytes > usual.scratch_bytes)
		limits.memory_bytes += MIN(limits.scratch_bytes - usual.scratch_bytes,
					   INT64_MAX - limits.memory_bytes);
	most = limits.memory_bytes - memory_beside_files(limits.memory_bytes);
	if (limits.scratch_bytes > most)
		log_warning("scratch space is lowered to %s, since its files count as memory",
			    format_size(arena, most));
	limits.scratch_bytes = MIN(limits.scratch_bytes, most);
	return limits;
}

/* JSON would store something else, which the workspace would then have when it next wakes. */
static int check_storable(const char *text, struct error *err)
{
	for (size_t left = text ? strlen(text) : 0, length; left; left -= length)
		if (!(length = utf8_character_length(strchr(text, '\0') - left, left)))
			return fail(err,
				    "\"%.200s\" is not UTF-8, which a workspace's settings must be",
				    text);
	return 0;
}

static int check_record(const struct workspace_record *record, struct error *err)
{
	const struct basis *basis = &record->basis;

	FOR_EACH(assignment, &basis->env)
		if (check_storable(*assignment, err) < 0)
			return -1;
	FOR_EACH(bind, &record->binds)
		if (check_storable(bind->source, err) < 0 ||
		    check_storable(bind->destination, err) < 0)
			return -1;
	return check_storable(basis->workdir, err) < 0 ? -1 : check_storable(basis->rootfs, err);
}

static int check_description(const struct workspace_description *description, struct error *err)
{
	const struct job_description *job = &description->job;

	if (description->id && !workspace_id_is_valid(description->id))
		return fail(err, "\"%.200s\" cannot be the id of a workspace", description->id);
	if (description->snapshot && (job->image || job->rootfs))
		return fail(err, "a snapshot brings its own root, so no other can be named");
	return 0;
}

static int choose_basis(struct workspace *workspace,
			const struct workspace_description *description, struct basis *basis,
			struct error *err)
{
	const struct job_description *job = &description->job;
	struct arena *arena = &workspace->arena;
	struct snapshot_record snapshot = {
		.basis = {.image_name = description->image_name, .rootfs = job->rootfs}};

	if (job->image)
		snapshot.basis.image = arena_copy(arena, job->image, sizeof(*job->image));
	if (description->snapshot &&
	    rack_read_snapshot(arena, &workspace->all, description->snapshot, &snapshot, err) < 0)
		return -1;
	*basis = snapshot.basis;
	FOR_EACH(assignment, &job->env)
		strings_add(arena, &basis->env, *assignment);
	basis->workdir = job->workdir ?: basis->workdir;
	return 0;
}

/* No layer is removed between the reading of the snapshot and the record that names it. */
static int write_record(struct workspace *workspace,
			const struct workspace_description *description, struct error *err)
{
	const struct job_description *job = &description->job;
	struct workspace_record *record = &workspace->record;
	AUTO_CLOSE int layers = -1;

	*record = (struct workspace_record){
		.version = WORKSPACE_RECORD_VERSION,
		.created = clock_timestamp(&workspace->arena),
		.snapshot = description->snapshot,
		.policy = *job->policy,
		.limits = workspace_limits(&workspace->arena, job),
		.binds = job->binds,
		.hosts = job->hosts,
		.client_hosts = job->client_hosts ? *job->client_hosts : (struct host_rules){0},
		.has_client_hosts = job->client_hosts,
		.idle_ms = description->idle_ms ?: WORKSPACE_DEFAULT_IDLE_MS,
		.cgroup = description->cgroup,
		.audit_log = workspace->runtime.audit_log,
		.labels = description->labels,
	};
	FOR_EACH(port, &job->ports)
		*list_add(&workspace->arena, &record->ports) = *port;
	if (description->snapshot)
		layers = rack_lock(&workspace->all, RACK_LAYERS, LOCK_SH, err);
	if ((description->snapshot && layers < 0) ||
	    choose_basis(workspace, description, &record->basis, err) < 0)
		return -1;
	host_paths_resolve(&workspace->arena, record);
	if (check_record(record, err) < 0 || ports_listen(&record->ports, err) < 0)
		return -1;

	/* Until its files are on the disk, which flushes this too, it is worth no wait. */
	return stored_record_write(workspace->dir, WORKSPACE_RECORD_FILE, &workspace_record_type,
				   record, false, err);
}

static int make(struct workspace *workspace, const struct workspace_description *description,
		struct error *err)
{
	const char *pending =
		rack_path(&workspace->arena, &workspace->all, RACK_PENDING, workspace->id);
	const char *path =
		rack_path(&workspace->arena, &workspace->all, RACK_WORKSPACES, workspace->id);
	AUTO_CLOSE int rack = rack_open(&workspace->all, RACK_WORKSPACES, err);
	AUTO_IMAGE struct image image = IMAGE_NONE;

	if (rack < 0 || write_record(workspace, description, err) < 0 ||
	    opened_pin_image(workspace, path, &image, err) < 0 ||
	    workspace_wake(workspace, pending, err) < 0)
		return -1;
	if (rename(pending, path) < 0)
		return fail_errno(err, "move it to %s", path);
	if (workspace_staff(workspace, err) == 0)
		return 0;
	rename(path, pending);
	return -1;
}

const char *workspace_create(const struct workspaces *all,
			     const struct workspace_description *description, struct error *err)
{
	const char *id = description->id ?: rack_new_name(all->runtime->arena);
	AUTO_WORKSPACE struct workspace *workspace = opened_new(all, id);
	struct error later;

	tidy_leftovers(all);
	if (check_description(description, err) < 0)
		return NULL;
	if (access(rack_path(&workspace->arena, all, RACK_WORKSPACES, id), F_OK) == 0 ||
	    access(workspace->live_path, F_OK) == 0) {
		error_set(err, EEXIST, "there is a workspace %s already", id);
		return NULL;
	}
	workspace->dir = rack_claim_pending(all, id, err);
	workspace->locked = workspace->dir >= 0;
	if (workspace->dir < 0)
		return NULL;
	if (make(workspace, description, err) == 0)
		return id;
	ports_close(&workspace->record.ports);
	if (life_end(workspace, &later) < 0 ||
	    tidy_pending(all, id, workspace->dir, workspace->record.basis.layers.count, &later) < 0)
		log_warning("%s", later.text);
	return NULL;
}
