#include "serve/core/lifecycle.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/number.h"
#include "serve/common/fields.h"
#include "serve/core/files.h"

#define MS_PER_SECOND ((uint64_t)1000)
#define USUAL_MS (300 * MS_PER_SECOND)
#define RETRY_MS (10 * MS_PER_SECOND)

/* The time of day can jump, so the timekeeper never sleeps for longer. */
#define LONGEST_SLEEP_MS (60 * MS_PER_SECOND)

static uint64_t end_after(const struct core *core, uint64_t now_ms, uint64_t timeout_ms)
{
	return now_ms + (timeout_ms == TIMEOUT_USUAL
				 ? MIN(USUAL_MS, core->config->max_timeout_ns / NS_PER_MS)
				 : timeout_ms);
}

static int check_timeout(const struct core *core, uint64_t timeout_ms, struct error *err)
{
	uint64_t most_ms = core->config->max_timeout_ns / NS_PER_MS;

	if (timeout_ms <= most_ms || timeout_ms == TIMEOUT_USUAL)
		return 0;
	return fail(err, "the timeout is above this service's --max-timeout of %" PRIu64 " seconds",
		    most_ms / MS_PER_SECOND);
}

/* Whether the client has room for `added` more workspaces, and that much more memory. */
static int check_quota(struct core *core, const char *client, unsigned added, uint64_t memory,
		       struct error *err)
{
	const struct quota *quota = &core->config->quota;
	AUTO_FREE struct arena arena = {0};
	size_t count = added;

	FOR_EACH_TENANCY(tenancy, core) {
		if (!text_equal(tenancy->terms.client, client))
			continue;
		count++;
		memory += tenancy_memory(tenancy);
	}
	if ((!added || count <= quota->workspaces) && memory <= quota->memory_bytes)
		return 0;
	core->counts.over_quota++;
	if (added && count > quota->workspaces)
		return fail_code(err, OVER_QUOTA,
				 "this token has its quota of %" PRIu32
				 " workspaces, counting paused "
				 "ones; end one first",
				 quota->workspaces);
	return fail_code(
		err, OVER_QUOTA,
		"this token's workspaces would have more than its quota of %s of memory; end "
		"one, or pause one without its memory",
		format_size(&arena, quota->memory_bytes));
}

static void add_hosts(struct text *request, const struct terms *terms)
{
	fields_add_number(request, "own_hosts", terms->own_hosts);
	fields_add_each(request, "host", &terms->hosts);
}

/* What the source gives a workspace. Returns the template, and any snapshot's id. */
static const struct template *inherit(struct arena *arena, struct core *core, const char *source,
				      struct terms *terms, const char **snapshot, struct error *err)
{
	const struct template *template = templates_find(core->templates, source);
	const struct kept_snapshot *kept =
		template ? NULL : core_find_snapshot(core, terms->client, source);

	template = kept ? templates_find(core->templates, kept->terms.template) : template;
	if (!template) {
		error_set(err, UNKNOWN_WORKSPACE, "the template \"%.64s\" was not found",
			  kept ? kept->terms.template : source);
		return NULL;
	}
	terms->template = template->name;
	terms->user = kept ? kept->terms.user : template->user;
	FOR_EACH(variable, kept ? &kept->terms.env : &template->env)
		*list_add(arena, &terms->env) = *variable;
	if (!kept)
		return template;
	*snapshot = arena_strdup(arena, kept->id);
	FOR_EACH(layer, &kept->terms.layers)
		*list_add(arena, &terms->layers) = *layer;
	*list_add(arena, &terms->layers) =
		(struct pair){*snapshot, arena_printf(arena, "%" PRIu64, kept->bytes)};
	return template;
}

static struct terms draft_terms(struct arena *arena, const struct core *core, const char *client,
				const struct wish *wish)
{
	uint64_t now = wall_clock_ms();

	return (struct terms){.client = client,
			      .token = core_new_secret(arena),
			      .port_token = core_new_secret(arena),
			      .metadata = wish->metadata,
			      .started_ms = now,
			      .on_timeout = wish->on_timeout,
			      .auto_resume = wish->auto_resume,
			      .ends_ms =
				      wish->timeout_ms ? end_after(core, now, wish->timeout_ms) : 0,
			      .own_hosts = wish->own_hosts,
			      .hosts = wish->hosts};
}

static int check_wish(struct core *core, const struct wish *wish, struct error *err)
{
	if (core->stopping)
		return fail_code(err, ESHUTDOWN, "the service is shutting down");
	if (!core->config->quota.workspaces)
		return fail_code(err, EPERM, "this service offers no workspaces");
	return check_timeout(core, wish->timeout_ms, err) < 0 ? -1
							      : environment_check(&wish->env, err);
}

/* A workspace with a timeout is never idle before that, whatever it has left running. */
static int build(struct tenancy *tenancy, const struct template *template, const char *snapshot,
		 const char *label, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text request = tenancy_request(&arena, tenancy);
	struct core *core = tenancy->core;
	struct error ignored;

	fields_add(&request, "template", template->name);
	fields_add(&request, "snapshot", snapshot);
	fields_add(&request, "label", label);
	fields_add_number(&request, "idle_ms",
			  tenancy->terms.ends_ms ? core->config->max_timeout_ns / NS_PER_MS : 0);
	add_hosts(&request, &tenancy->terms);
	if (link_call(&core->usher, PARCEL_CREATE, &request, NULL, err) < 0)
		return -1;
	if (!template->image && !template->rootfs && text_equal(tenancy->terms.user, TEMPLATE_USER))
		tenancy->home = TEMPLATE_USER_HOME;
	else if (!snapshot && files_add_user(tenancy, err) < 0) {
		link_call(&core->usher, PARCEL_DELETE, &request, NULL, &ignored);
		return fail_context(err, "add the user \"%s\"", tenancy->terms.user);
	}
	return 0;
}

static struct tenancy *open_up(struct tenancy *tenancy, int built, const struct error *err)
{
	struct core *core = tenancy->core;

	if (built < 0) {
		if (err->code == EIO)
			log_warning("make a workspace of %s: %s", tenancy->terms.template,
				    err->text);
		core->counts.failed += err->code == EIO;
		core_drop(tenancy);
		return NULL;
	}
	tenancy->phase = TENANCY_LIVE;
	core->counts.created++;
	fiber_wake(core->timekeeper);
	return tenancy_hold(tenancy);
}

struct tenancy *tenancy_create(struct core *core, const char *client, const struct wish *wish,
			       struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_RELEASE struct tenancy *tenancy = NULL;
	struct terms terms = draft_terms(&arena, core, client, wish);
	const struct template *template;
	const char *snapshot = NULL;
	const char *label;

	if (check_wish(core, wish, err) < 0)
		return NULL;
	template = inherit(&arena, core, wish->source ?: TEMPLATE_DEFAULT, &terms, &snapshot, err);
	if (!template || check_quota(core, client, 1, template->limits.memory_bytes, err) < 0)
		return NULL;
	if (wish->public_ports && !template->public_ports) {
		error_set(err, EPERM, "the template \"%s\" allows no public ports", template->name);
		return NULL;
	}
	terms.public_ports = template->public_ports && !wish->private_ports;
	FOR_EACH(variable, &wish->env)
		pairs_set(&arena, &terms.env, variable->key, variable->value);
	label = terms_label(&arena, &terms, err);
	tenancy = label ? core_add(core, core_new_id(core, &arena), label, err) : NULL;
	if (!tenancy)
		return NULL;
	tenancy_hold(tenancy)->limits = template->limits;
	return open_up(tenancy, build(tenancy, template, snapshot, label, err), err);
}

/* The functions from here to the public ones are for the holder of the workspace's lock. */

static int delete_now(struct tenancy *tenancy, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text request = tenancy_request(&arena, tenancy);

	if (tenancy_check(tenancy, err) < 0)
		return -1;
	tenancy->phase = TENANCY_ENDING;
	if (link_call(&tenancy->core->usher, PARCEL_DELETE, &request, NULL, err) < 0 &&
	    err->code != UNKNOWN_WORKSPACE && tenancy->phase == TENANCY_ENDING) {
		tenancy->phase = TENANCY_LIVE;
		return -1;
	}
	core_drop(tenancy);
	return 0;
}

/* Has the root side make a change and store the new terms, and then takes their end and rest. */
static int change(struct tenancy *tenancy, uint32_t type, const struct terms *terms,
		  struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text request = tenancy_request(&arena, tenancy);
	const char *label = terms_label(&arena, terms, err);

	if (!label || tenancy_check(tenancy, err) < 0)
		return -1;
	fields_add(&request, "label", label);
	add_hosts(&request, terms);
	if (link_call(&tenancy->core->usher, type, &request, NULL, err) < 0)
		return tenancy_failed(tenancy, err);
	tenancy->terms.ends_ms = terms->ends_ms;
	tenancy->terms.rest = terms->rest;
	fiber_wake(tenancy->core->timekeeper);
	return 0;
}

static int pause_now(struct tenancy *tenancy, enum rest how, struct error *err)
{
	struct terms terms = tenancy->terms;

	if (terms.rest >= (int)how)
		return fail_code(err, EALREADY, "the workspace \"%s\" is paused already",
				 tenancy->id);
	terms.rest = how;
	return change(tenancy, how == REST_FROZEN ? PARCEL_PAUSE : PARCEL_PUT_AWAY, &terms, err);
}

static int move_end(struct tenancy *tenancy, uint64_t timeout_ms, bool only_longer,
		    struct error *err)
{
	struct terms terms = tenancy->terms;

	terms.ends_ms = end_after(tenancy->core, wall_clock_ms(), timeout_ms);
	if (only_longer && (!tenancy->terms.ends_ms || terms.ends_ms <= tenancy->terms.ends_ms))
		return tenancy_check(tenancy, err);
	return change(tenancy, PARCEL_RELABEL, &terms, err);
}

static int resume_now(struct tenancy *tenancy, uint64_t timeout_ms, struct error *err)
{
	struct terms terms = tenancy->terms;
	int before = terms.rest;

	if (before == REST_PUT_AWAY &&
	    check_quota(tenancy->core, terms.client, 0, tenancy->limits.memory_bytes, err) < 0)
		return -1;
	terms.rest = REST_NONE;
	if (terms.ends_ms)
		terms.ends_ms =
			end_after(tenancy->core, wall_clock_ms(), timeout_ms ?: TIMEOUT_USUAL);
	/* Its memory counts from now, or several could pass the quota together. */
	tenancy->terms.rest = REST_FROZEN;
	if (change(tenancy, PARCEL_RESUME, &terms, err) == 0)
		return 1;
	tenancy->terms.rest = before;
	return -1;
}

int tenancy_delete(struct tenancy *tenancy, struct error *err)
{
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&tenancy->changing);

	return delete_now(tenancy, err);
}

int tenancy_set_timeout(struct tenancy *tenancy, uint64_t timeout_ms, bool only_longer,
			struct error *err)
{
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&tenancy->changing);

	if (check_timeout(tenancy->core, timeout_ms, err) < 0)
		return -1;
	return move_end(tenancy, timeout_ms, only_longer, err);
}

int tenancy_pause(struct tenancy *tenancy, enum rest how, struct error *err)
{
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&tenancy->changing);

	return pause_now(tenancy, how, err);
}

int tenancy_resume(struct tenancy *tenancy, uint64_t timeout_ms, struct error *err)
{
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&tenancy->changing);

	if (check_timeout(tenancy->core, timeout_ms, err) < 0)
		return -1;
	return tenancy->terms.rest ? resume_now(tenancy, timeout_ms, err)
				   : move_end(tenancy, timeout_ms, true, err);
}

int tenancy_rouse(struct tenancy *tenancy, struct error *err)
{
	if (!tenancy->terms.rest)
		return 0;
	if (tenancy->terms.auto_resume)
		return tenancy_resume(tenancy, 0, err) < 0 ? -1 : 0;
	return fail_code(err, PAUSED_WORKSPACE, "the workspace \"%s\" is paused", tenancy->id);
}

int tenancy_set_hosts(struct tenancy *tenancy, bool own_hosts, const struct strings *hosts,
		      struct error *err)
{
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&tenancy->changing);
	struct arena *arena = &tenancy->hosts_arena;
	struct terms terms = tenancy->terms;

	terms.own_hosts = own_hosts;
	terms.hosts = *hosts;
	if (change(tenancy, PARCEL_SET_HOSTS, &terms, err) < 0)
		return -1;
	arena_free(arena);
	tenancy->terms.own_hosts = own_hosts;
	tenancy->terms.hosts = (struct strings){0};
	FOR_EACH(host, hosts)
		strings_add(arena, &tenancy->terms.hosts, arena_strdup(arena, *host));
	return 0;
}

int tenancy_measure(struct tenancy *tenancy, struct error *err)
{
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&tenancy->changing);
	AUTO_FREE struct arena arena = {0};
	struct text request = tenancy_request(&arena, tenancy);
	size_t count = tenancy->sample_count;
	struct usage_sample last = count ? tenancy->samples[(count - 1) % TENANCY_SAMPLES]
					 : (struct usage_sample){tenancy->terms.started_ms};
	struct usage_sample now = {wall_clock_ms()};
	struct pairs reply;

	if (count && now.at_ms - last.at_ms < MS_PER_SECOND)
		return 0;
	if (link_call(&tenancy->core->usher, PARCEL_MEASURE, &request, &reply, err) < 0)
		return tenancy_failed(tenancy, err);
	now.cpu_ns = fields_number(&reply, "cpu_ns");
	now.memory_bytes = fields_number(&reply, "memory");
	now.disk_bytes = fields_number(&reply, "scratch");
	/* The count starts again when a workspace wakes. */
	now.cpu_share = (double)(now.cpu_ns - (now.cpu_ns < last.cpu_ns ? 0 : last.cpu_ns)) /
			(double)(MAX(now.at_ms - last.at_ms, 1) * MS_PER_SECOND) /
			(double)(tenancy->limits.millicpus ?: 1000);
	tenancy->samples[tenancy->sample_count++ % TENANCY_SAMPLES] = now;
	return 0;
}

/* UINT64_MAX for one that is not waiting for its timeout. */
static uint64_t due_at(const struct tenancy *tenancy)
{
	if (tenancy->phase != TENANCY_LIVE || tenancy->terms.rest || !tenancy->terms.ends_ms)
		return UINT64_MAX;
	return MAX(tenancy->terms.ends_ms, tenancy->spared_to_ms);
}

static void expire(void *argument)
{
	AUTO_RELEASE struct tenancy *tenancy = tenancy_hold(argument);
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&tenancy->changing);
	enum rest how = tenancy->terms.on_timeout;
	struct error err;

	/* The caller is walking the list, and a client may have moved the end meanwhile. */
	fiber_yield();
	tenancy->spared_to_ms = 0;
	if (due_at(tenancy) <= wall_clock_ms()) {
		tenancy->spared_to_ms = UINT64_MAX;
		tenancy->core->counts.expired++;
		if ((how ? pause_now(tenancy, how, &err) : delete_now(tenancy, &err)) < 0)
			log_warning("the time of the workspace %s is up: %s", tenancy->id,
				    err.text);
		tenancy->spared_to_ms = tenancy->terms.rest ? 0 : wall_clock_ms() + RETRY_MS;
	}
	fiber_wake(tenancy->core->timekeeper);
}

void core_keep_time(struct core *core)
{
	for (;;) {
		uint64_t now = wall_clock_ms();
		uint64_t next = UINT64_MAX;

		FOR_EACH_TENANCY(tenancy, core) {
			if (due_at(tenancy) <= now) {
				tenancy->spared_to_ms = UINT64_MAX;
				fiber_start(expire, tenancy);
			}
			next = MIN(next, due_at(tenancy));
		}
		fiber_await(NULL, 0, deadline_after(MIN(next - now, LONGEST_SLEEP_MS) * NS_PER_MS));
	}
}
