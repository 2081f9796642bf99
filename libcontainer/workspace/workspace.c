/* Finding workspaces, asking about them, and the small changes to one. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"
#include "cgroup/usage.h"
#include "proxy/proxy.h"
#include "sandbox/job_config.h"
#include "sandbox/other_kernel.h"
#include "workspace/entering.h"
#include "workspace/life.h"
#include "workspace/racks.h"
#include "workspace/steward.h"
#include "workspace/tidying.h"
#include "workspace/upper.h"

int workspaces_init(struct runtime *runtime, const char *store, struct workspaces *all,
		    struct error *err)
{
	if (!host_shared_directory(&runtime->host))
		return fail(err,
			    "XDG_RUNTIME_DIR must name a directory for the state of workspaces");
	store = store ?: host_lasting_directory(&runtime->host, err);
	*all = (struct workspaces){runtime, store};
	return store ? 0 : -1;
}

const char *workspace_state_name(enum workspace_state state)
{
	static const char *const names[] = {"running", "paused", "stopped"};

	return names[state];
}

int workspace_describe(const struct workspaces *all, const char *id, struct workspace_facts *facts,
		       struct error *err)
{
	AUTO_WORKSPACE struct workspace *workspace = opened_find(all, id, err);
	struct arena *arena = all->runtime->arena;
	int status = workspace ? opened_look(workspace, err) : -1;
	struct workspace_record record;

	if (status < 0)
		return -1;
	if (stored_record_read(arena, workspace->dir, WORKSPACE_RECORD_FILE, &workspace_record_type,
			       &record, err) < 0)
		return opened_read_record(workspace, err) < 0
			       ? -1
			       : fail(err, "workspace %s has changed", id);
	*facts = (struct workspace_facts){
		.id = arena_strdup(arena, id),
		.state = opened_has_mark(workspace, MARK_PAUSED) ? WORKSPACE_PAUSED
			 : status_is_awake(status)		 ? WORKSPACE_RUNNING
								 : WORKSPACE_PUT_AWAY,
		.created = record.created,
		.policy = record.policy.name,
		.image = record.basis.image_name,
		.snapshot = record.snapshot,
		.limits = record.limits,
		.binds = record.binds,
		.ports = record.ports,
		.labels = record.labels,
	};
	return 0;
}

/* Unless another call is at work on it, and does this itself. */
static void mend_in_passing(const struct workspaces *all, const char *id)
{
	struct error err;
	AUTO_WORKSPACE struct workspace *workspace = opened_find(all, id, &err);

	if (workspace && opened_lock(workspace, false, &err) > 0 &&
	    opened_read_record(workspace, &err) == 0 && workspace_mend(workspace, &err) < 0)
		log_warning("workspace %s: %s", id, err.text);
}

int workspace_list(const struct workspaces *all, struct strings *ids, struct error *err)
{
	tidy_leftovers(all);
	if (rack_list(all->runtime->arena, all, RACK_WORKSPACES, ids, err) < 0)
		return -1;
	FOR_EACH(id, ids)
		mend_in_passing(all, *id);
	return 0;
}

const char *workspace_find(const struct workspaces *all, const char *prefix, struct error *err)
{
	struct arena *arena = all->runtime->arena;
	const char *found = NULL;
	struct strings ids;

	if (!workspace_id_is_valid(prefix) ||
	    access(rack_path(arena, all, RACK_WORKSPACES, prefix), F_OK) == 0)
		return prefix;
	if (rack_list(arena, all, RACK_WORKSPACES, &ids, err) < 0)
		return NULL;
	FOR_EACH(id, &ids) {
		if (found && text_after(*id, prefix)) {
			error_set(err, EINVAL, "\"%s\" begins more than one id: %s and %s", prefix,
				  found, *id);
			return NULL;
		}
		found = text_after(*id, prefix) ? *id : found;
	}
	return found ?: prefix;
}

int workspace_measure(const struct workspaces *all, const char *id, struct workspace_load *load,
		      struct error *err)
{
	AUTO_WORKSPACE struct workspace *workspace = opened_find(all, id, err);
	int status = workspace ? opened_look(workspace, err) : -1;
	AUTO_CLOSE int upper = -1;
	struct statvfs space;

	*load = (struct workspace_load){0};
	if (!status_is_awake(status))
		return status < 0 ? -1 : 0;
	load->memory_bytes = cgroup_read_memory(&workspace->container.summary.cgroup);
	cgroup_read_cpu_time(&workspace->container.summary.cgroup, &load->cpu_ns, err);
	upper = upper_open(workspace, err);
	if (upper >= 0 && fstatvfs(upper, &space) == 0)
		load->scratch_bytes = (space.f_blocks - space.f_bfree) * space.f_frsize;
	return 0;
}

int workspace_connect(const struct workspaces *all, const char *id, uint16_t port, int *use,
		      struct error *err)
{
	AUTO_WORKSPACE struct workspace *workspace = workspace_enter(all, id, NEED_RUNNING, err);
	AUTO_CLOSE int network = workspace ? workspace_open_network(workspace, err) : -1;
	AUTO_CLOSE int announced = network < 0 ? -1 : steward_announce_use(workspace);
	int connection;

	if (network < 0)
		return -1;
	opened_unlock(workspace);
	connection = other_kernel_has_loopback(&workspace->container)
			     ? other_kernel_connect(&workspace->container, port, err)
			     : loopback_connect(network, port, err);
	if (connection >= 0)
		*use = fd_take(&announced);
	return connection;
}

/* The mark decides: where the freezer disagrees with it, the next call puts that right. */
static int set_paused(const struct workspaces *all, const char *id, bool paused, struct error *err)
{
	AUTO_WORKSPACE struct workspace *workspace = workspace_enter(all, id, NEED_AS_IT_IS, err);

	if (!workspace || opened_has_mark(workspace, MARK_PAUSED) == paused)
		return workspace ? 0 : -1;
	if (life_set_frozen(workspace, paused, err) < 0 ||
	    opened_set_mark(workspace, MARK_PAUSED, paused, err) < 0)
		return -1;
	steward_tell(workspace, NEWS_OF_USE, -1);
	return 1;
}

int workspace_pause(const struct workspaces *all, const char *id, struct error *err)
{
	return set_paused(all, id, true, err);
}

int workspace_resume(const struct workspaces *all, const char *id, struct error *err)
{
	return set_paused(all, id, false, err);
}

int workspace_put_away(const struct workspaces *all, const char *id, struct error *err)
{
	AUTO_WORKSPACE struct workspace *workspace = opened_find(all, id, err);

	tidy_leftovers(all);
	if (!workspace || opened_lock(workspace, true, err) < 0 || opened_look(workspace, err) < 0)
		return -1;
	return life_put_away(workspace, err);
}

static int rewrite_record(const struct workspace *workspace, struct error *err)
{
	return stored_record_write(workspace->dir, WORKSPACE_RECORD_FILE, &workspace_record_type,
				   &workspace->record, opened_has_mark(workspace, SAVED_FILES),
				   err);
}

int workspace_set_labels(const struct workspaces *all, const char *id, const struct pairs *labels,
			 struct error *err)
{
	AUTO_WORKSPACE struct workspace *workspace = workspace_enter(all, id, NEED_AS_IT_IS, err);

	if (!workspace)
		return -1;
	workspace->record.labels = *labels;
	return rewrite_record(workspace, err);
}

int workspace_set_hosts(const struct workspaces *all, const char *id,
			const struct host_rules *hosts, struct error *err)
{
	AUTO_WORKSPACE struct workspace *workspace = workspace_enter(all, id, NEED_AS_IT_IS, err);
	struct job_description job;
	struct host_access access;

	if (!workspace)
		return -1;
	workspace->record.client_hosts = *hosts;
	workspace->record.has_client_hosts = true;
	job = record_describe_job(&workspace->record);
	access = job_host_access(&workspace->arena, &job);
	if (host_rules_within(hosts, &access.trusted, err) < 0 ||
	    rewrite_record(workspace, err) < 0)
		return -1;
	if (workspace->container.dir < 0 ||
	    proxy_set_access(workspace->live_path, &access, err) == 0)
		return 0;
	return proxy_end(workspace->live_path, err) < 0 ? -1 : workspace_staff(workspace, err);
}

/* It takes no record, so that one whose record is damaged can be deleted too. */
int workspace_delete(const struct workspaces *all, const char *id, struct error *err)
{
	AUTO_WORKSPACE struct workspace *workspace = opened_find(all, id, err);
	AUTO_CLOSE int pending = workspace ? rack_open(all, RACK_PENDING, err) : -1;
	const struct basis *basis;
	const char *path;
	bool is_known;

	tidy_leftovers(all);
	if (pending < 0 || opened_lock(workspace, true, err) < 0)
		return -1;
	is_known = opened_read_record(workspace, err) == 0;
	basis = &workspace->record.basis;
	path = rack_path(&workspace->arena, all, RACK_WORKSPACES, id);
	if (renameat(AT_FDCWD, path, pending, id) < 0)
		return fail_errno(err, "move %s", path);
	if (is_known && basis->image)
		image_unpin(&workspace->runtime.host, basis->image->digest, path);
	return tidy_pending(all, id, workspace->dir, !is_known || basis->layers.count, err);
}
