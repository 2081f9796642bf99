#include "serve/root/clerk.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "serve/common/fields.h"
#include "serve/inside/inside.h"
#include "serve/root/attendant.h"
#include "serve/root/doors.h"
#include "serve/root/furnishing.h"

_Static_assert(UNKNOWN_WORKSPACE == WORKSPACE_UNKNOWN && PAUSED_WORKSPACE == WORKSPACE_IS_PAUSED,
	       "the library's errors go to the front as they are");

/* A clerk keeps the first, so the front cannot give a workspace another template's hosts. */
#define TEMPLATE_LABEL "template"
#define FRONTS_LABEL "terms"

struct clerk {
	const struct clerk_plan *plan;
	struct arena *arena;
	struct runtime runtime;
	struct workspaces all;
	int socket;
	struct pairs request;
	const char *id;
	struct text reply;
	bool has_replied;
};

static int open_workspaces(struct clerk *clerk, struct error *err)
{
	if (runtime_init(clerk->arena, &clerk->runtime, err) < 0)
		return -1;
	clerk->runtime.audit_log = clerk->plan->audit_log;
	return workspaces_init(&clerk->runtime,
			       arena_printf(clerk->arena, "%s/workspaces", clerk->plan->state),
			       &clerk->all, err);
}

static struct pairs make_labels(struct clerk *clerk, const char *template)
{
	struct pairs labels = {0};

	pairs_set(clerk->arena, &labels, TEMPLATE_LABEL, template ?: "");
	pairs_set(clerk->arena, &labels, FRONTS_LABEL, pairs_get(&clerk->request, "label") ?: "");
	return labels;
}

/* The labels that the workspace, or a snapshot of it, is to have. */
static int new_labels(struct clerk *clerk, struct pairs *labels, struct error *err)
{
	struct workspace_facts facts;

	if (workspace_describe(&clerk->all, clerk->id, &facts, err) < 0)
		return -1;
	*labels = make_labels(clerk, pairs_get(&facts.labels, TEMPLATE_LABEL));
	return 0;
}

static const struct template *find_template(struct clerk *clerk, const char *name,
					    struct error *err)
{
	const struct template *template = templates_find(clerk->plan->templates, name);

	if (!template)
		error_set(err, EPERM, "the template \"%.64s\" is not on offer", name ?: "");
	return template;
}

static int read_hosts(struct clerk *clerk, const struct template *template,
		      struct host_rules *hosts, struct error *err)
{
	struct strings asked = fields_each(clerk->arena, &clerk->request, "host");
	const struct host_rules *ceiling = &template->policy.traffic.hosts;

	*hosts = fields_number(&clerk->request, "own_hosts") ? (struct host_rules){0} : *ceiling;
	if (!fields_number(&clerk->request, "own_hosts"))
		return 0;
	FOR_EACH(host, &asked)
		if (host_rules_add(clerk->arena, hosts, *host, err) < 0)
			return -1;
	return host_rules_within(hosts, ceiling, err);
}

static const char *snapshot_named(struct clerk *clerk, struct error *err)
{
	const char *name = pairs_get(&clerk->request, "snapshot");

	if (parcel_id_is_valid(name))
		return name;
	error_set(err, EPROTO, "the request names no snapshot");
	return NULL;
}

static void list_workspace(struct clerk *clerk, const char *id)
{
	struct text item = {.arena = clerk->arena};
	struct workspace_facts facts;
	struct error err;

	if (workspace_describe(&clerk->all, id, &facts, &err) < 0) {
		log_warning("workspace %s: %s", id, err.text);
		return;
	}
	fields_add(&item, "id", id);
	fields_add(&item, "label", pairs_get(&facts.labels, FRONTS_LABEL));
	fields_add_number(&item, "paused", facts.state == WORKSPACE_PAUSED);
	fields_add_number(&item, "memory", facts.limits.memory_bytes);
	fields_add_number(&item, "millicpus", facts.limits.millicpus);
	fields_add_number(&item, "scratch", facts.limits.scratch_bytes);
	parcel_send_message(clerk->socket, PARCEL_ITEM, &item, -1);
}

static void list_snapshot(struct clerk *clerk, const char *name)
{
	struct text item = {.arena = clerk->arena};
	struct snapshot_facts facts;
	struct error err;

	if (snapshot_describe(&clerk->all, name, &facts, &err) < 0) {
		log_warning("snapshot %s: %s", name, err.text);
		return;
	}
	fields_add(&item, "snapshot", name);
	fields_add(&item, "label", pairs_get(&facts.labels, FRONTS_LABEL));
	fields_add_number(&item, "bytes", facts.bytes);
	parcel_send_message(clerk->socket, PARCEL_ITEM, &item, -1);
}

static int list(struct clerk *clerk, struct error *err)
{
	struct strings ids;
	struct strings names;

	if (access(clerk->all.store, F_OK) < 0 && errno == ENOENT)
		return 0;
	if (workspace_list(&clerk->all, &ids, err) < 0 ||
	    snapshot_list(&clerk->all, &names, err) < 0)
		return -1;
	FOR_EACH(id, &ids)
		list_workspace(clerk, *id);
	FOR_EACH(name, &names)
		list_snapshot(clerk, *name);
	return 0;
}

static int remove_snapshot(struct clerk *clerk, struct error *err)
{
	const char *name = snapshot_named(clerk, err);

	return name ? snapshot_remove(&clerk->all, name, err) : -1;
}

/* Files made under one template's policy are never run under another's. */
static int check_origin(struct clerk *clerk, const struct template *template, struct error *err)
{
	const char *name = snapshot_named(clerk, err);
	struct snapshot_facts facts;

	if (!name || snapshot_describe(&clerk->all, name, &facts, err) < 0)
		return -1;
	if (!text_equal(pairs_get(&facts.labels, TEMPLATE_LABEL), template->name))
		return fail_code(err, EPERM, "the snapshot is of another template");
	return 0;
}

static int build(struct clerk *clerk, const struct template *template,
		 const struct host_rules *hosts, struct error *err)
{
	const char *snapshot = pairs_get(&clerk->request, "snapshot");
	const struct image_request wanted = {snapshot ? NULL : template->image};
	struct job_bind inside = {furnishing_prepare(clerk->arena, clerk->plan->state, err),
				  INSIDE_DIRECTORY, .as_stranger = true};
	AUTO_IMAGE struct image image = IMAGE_NONE;
	struct policy policy = template->policy;
	const struct workspace_description description = {
		.job = {.policy = &policy,
			.limits = template->limits,
			.rootfs = snapshot ? NULL : template->rootfs,
			.image = wanted.reference ? &image : NULL,
			.binds = {&inside, 1},
			.client_hosts = hosts},
		.id = clerk->id,
		.image_name = wanted.reference,
		.snapshot = snapshot,
		.idle_ms = fields_number(&clerk->request, "idle_ms"),
		.labels = make_labels(clerk, template->name),
	};

	if (!inside.source ||
	    (wanted.reference && image_open(&clerk->runtime.host, &wanted, &image, err) < 0))
		return -1;
	/* A policy guards the service's state, of which this part is meant to be seen. */
	policy.mounts.allow_read_only = strings_copy(clerk->arena, &policy.mounts.allow_read_only);
	strings_add(clerk->arena, &policy.mounts.allow_read_only, inside.source);
	return workspace_create(&clerk->all, &description, err) ? 0 : -1;
}

static int create(struct clerk *clerk, struct error *err)
{
	const struct template *template =
		find_template(clerk, pairs_get(&clerk->request, "template"), err);
	struct host_rules hosts;

	/* Its cgroup has that name, and must not be one that is there for something else. */
	if (strlen(clerk->id) < PARCEL_ID_LEAST)
		return fail_code(err, EPROTO, "the id is too short");
	if (!template || read_hosts(clerk, template, &hosts, err) < 0 ||
	    (pairs_get(&clerk->request, "snapshot") && check_origin(clerk, template, err) < 0))
		return -1;
	if (build(clerk, template, &hosts, err) == 0)
		return 0;
	/* All that the client could have got wrong was checked before. */
	err->code = EIO;
	return -1;
}

static int delete (struct clerk *clerk, struct error *err)
{
	if (workspace_delete(&clerk->all, clerk->id, err) < 0)
		return -1;
	doors_sweep(&clerk->runtime.host, clerk->id);
	return 0;
}

static int relabel(struct clerk *clerk, struct error *err)
{
	struct pairs labels;

	if (new_labels(clerk, &labels, err) < 0)
		return -1;
	return workspace_set_labels(&clerk->all, clerk->id, &labels, err);
}

static int freeze(struct clerk *clerk, struct error *err)
{
	return workspace_pause(&clerk->all, clerk->id, err) < 0 ? -1 : relabel(clerk, err);
}

/* It is paused first, or a command could wake it again, and its memory would count for nobody. */
static int put_away(struct clerk *clerk, struct error *err)
{
	int paused = workspace_pause(&clerk->all, clerk->id, err);
	struct error ignored;

	if (paused >= 0 && workspace_put_away(&clerk->all, clerk->id, err) == 0)
		return relabel(clerk, err);
	if (paused > 0)
		workspace_resume(&clerk->all, clerk->id, &ignored);
	return -1;
}

static int resume(struct clerk *clerk, struct error *err)
{
	return workspace_resume(&clerk->all, clerk->id, err) < 0 ? -1 : relabel(clerk, err);
}

static int set_hosts(struct clerk *clerk, struct error *err)
{
	const struct template *template;
	struct host_rules hosts;
	struct pairs labels;

	if (new_labels(clerk, &labels, err) < 0)
		return -1;
	template = find_template(clerk, pairs_get(&labels, TEMPLATE_LABEL), err);
	if (!template || read_hosts(clerk, template, &hosts, err) < 0 ||
	    workspace_set_hosts(&clerk->all, clerk->id, &hosts, err) < 0)
		return -1;
	return workspace_set_labels(&clerk->all, clerk->id, &labels, err);
}

static int measure(struct clerk *clerk, struct error *err)
{
	struct workspace_load load;

	if (workspace_measure(&clerk->all, clerk->id, &load, err) < 0)
		return -1;
	fields_add_number(&clerk->reply, "cpu_ns", load.cpu_ns);
	fields_add_number(&clerk->reply, "memory", load.memory_bytes);
	fields_add_number(&clerk->reply, "scratch", load.scratch_bytes);
	return 0;
}

static int snapshot(struct clerk *clerk, struct error *err)
{
	struct snapshot_request request = {snapshot_named(clerk, err),
					   fields_number(&clerk->request, "most_bytes")};
	struct snapshot_facts facts;

	if (!request.name || new_labels(clerk, &request.labels, err) < 0 ||
	    workspace_snapshot(&clerk->all, clerk->id, &request, err) < 0 ||
	    snapshot_describe(&clerk->all, request.name, &facts, err) < 0)
		return -1;
	fields_add_number(&clerk->reply, "bytes", facts.bytes);
	return 0;
}

static int dial(struct clerk *clerk, struct error *err)
{
	AUTO_CLOSE int use = -1;
	int connection =
		workspace_connect(&clerk->all, clerk->id,
				  (uint16_t)fields_number(&clerk->request, "port"), &use, err);

	if (connection < 0)
		return -1;
	parcel_send(clerk->socket, PARCEL_DONE, 0, NULL, 0, connection);
	clerk->has_replied = true;
	close(connection);
	poll_until(&(struct pollfd){.fd = clerk->socket}, 1, NO_DEADLINE);
	return 0;
}

/* The doors of all the machine's services lie together. */
static int check_own(struct clerk *clerk, struct error *err)
{
	struct workspace_facts facts;

	return workspace_describe(&clerk->all, clerk->id, &facts, err);
}

static int list_commands(struct clerk *clerk, struct error *err)
{
	if (check_own(clerk, err) < 0)
		return -1;
	return doors_describe(&clerk->runtime.host, clerk->id, clerk->socket, err);
}

static int start(struct clerk *clerk, struct error *err)
{
	clerk->has_replied = true;
	return attendant_run(&clerk->all, clerk->id, &clerk->request, clerk->socket, err);
}

static int join(struct clerk *clerk, struct error *err)
{
	if (check_own(clerk, err) < 0)
		return -1;
	clerk->has_replied = true;
	return doors_show_in(&clerk->runtime.host, clerk->id, &clerk->request, clerk->socket, err);
}

/* All that a fresh clerk takes. What comes after START or JOIN is in attendant.c. */
static const struct {
	int (*serve)(struct clerk *clerk, struct error *err);
	enum parcel_type type;
	bool has_no_id;
} requests[] = {
	{list, PARCEL_LIST, true},
	{remove_snapshot, PARCEL_REMOVE_SNAPSHOT, true},
	{create, PARCEL_CREATE},
	{delete, PARCEL_DELETE},
	{relabel, PARCEL_RELABEL},
	{freeze, PARCEL_PAUSE},
	{put_away, PARCEL_PUT_AWAY},
	{resume, PARCEL_RESUME},
	{set_hosts, PARCEL_SET_HOSTS},
	{measure, PARCEL_MEASURE},
	{snapshot, PARCEL_SNAPSHOT},
	{dial, PARCEL_DIAL},
	{list_commands, PARCEL_COMMANDS},
	{start, PARCEL_START},
	{join, PARCEL_JOIN},
};

/* It gets ready while it waits, since it is usually forked ahead of need. */
static int serve(struct clerk *clerk, struct error *err)
{
	int opened = open_workspaces(clerk, err);
	int type = parcel_receive_message(clerk->arena, clerk->socket, &clerk->request, NULL, err);

	if (type <= 0 || opened < 0)
		return type ? -1 : 0;
	clerk->id = pairs_get(&clerk->request, "id");
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		if (type != (int)requests[i].type)
			continue;
		if (!requests[i].has_no_id && !parcel_id_is_valid(clerk->id))
			return fail_code(err, EPROTO, "the request names no workspace");
		return requests[i].serve(clerk, err);
	}
	return fail_code(err, EPROTO, "a request of type %d is not allowed now", type);
}

void clerk_run(const struct clerk_plan *plan, int socket)
{
	AUTO_FREE struct arena arena = {0};
	struct clerk clerk = {plan, &arena, .socket = socket, .reply.arena = &arena};
	struct error err;

	if (serve(&clerk, &err) < 0)
		parcel_send_error(socket, &err);
	else if (!clerk.has_replied)
		parcel_send_message(socket, PARCEL_DONE, &clerk.reply, -1);
}

int clerk_put_all_away(const struct clerk_plan *plan, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct clerk clerk = {plan, &arena};
	struct strings ids = {0};
	int result = 0;

	if (open_workspaces(&clerk, err) < 0 ||
	    (access(clerk.all.store, F_OK) == 0 && workspace_list(&clerk.all, &ids, err) < 0))
		return -1;
	FOR_EACH(id, &ids) {
		if (workspace_put_away(&clerk.all, *id, err) == 0 || err->code == WORKSPACE_UNKNOWN)
			continue;
		log_warning("put the workspace %s away: %s", *id, err->text);
		result = -1;
	}
	return result < 0 ? fail(err, "not all workspaces could be put away") : 0;
}
