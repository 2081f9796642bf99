#include "serve/core/snapshots.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/number.h"
#include "serve/common/fields.h"
#include "serve/common/job_order.h"
#include "serve/core/lifecycle.h"

/* Of one client. Each costs the host something, however small its files are. */
#define SNAPSHOTS_MAX 1000

/* Such a key gives one workspace a role, as that of MCP's own, which a fork must not take over. */
#define OWN_METADATA "redoubt."

/* A client takes one snapshot at a time, since each may use all that is left of its quota. */
struct client_lock {
	struct client_lock *next;
	const char *client;
	struct fiber_lock lock;
};

struct layer_size {
	const char *id;
	uint64_t bytes;
};

struct layer_sizes {
	LIST_OF(struct layer_size);
};

static struct fiber_lock *lock_of(struct core *core, const char *client)
{
	struct client_lock *own;

	for (own = core->client_locks; own; own = own->next)
		if (text_equal(own->client, client))
			return &own->lock;
	own = arena_new(&core->arena, struct client_lock);
	*own = (struct client_lock){core->client_locks, arena_strdup(&core->arena, client)};
	core->client_locks = own;
	return &own->lock;
}

static void add_layers(struct arena *arena, struct layer_sizes *sizes, const struct pairs *layers)
{
	FOR_EACH(layer, layers) {
		struct layer_size *size = list_add(arena, sizes);

		size->id = layer->key;
		parse_u64(layer->value, &size->bytes);
	}
}

static int by_id(const void *a, const void *b)
{
	return strcmp(((const struct layer_size *)a)->id, ((const struct layer_size *)b)->id);
}

/* How many bytes of its quota the client has left. */
static uint64_t room_of(struct core *core, const char *client)
{
	AUTO_FREE struct arena arena = {0};
	uint64_t quota = core->config->quota.snapshot_bytes;
	struct layer_sizes sizes = {0};
	uint64_t used = 0;
	size_t count = 0;

	FOR_EACH_TENANCY(tenancy, core)
		if (text_equal(tenancy->terms.client, client))
			add_layers(&arena, &sizes, &tenancy->terms.layers);
	FOR_EACH_SNAPSHOT(kept, core)
		if (text_equal(kept->terms.client, client)) {
			add_layers(&arena, &sizes, &kept->terms.layers);
			*list_add(&arena, &sizes) = (struct layer_size){kept->id, kept->bytes};
		}
	if (sizes.count)
		qsort(sizes.items, sizes.count, sizeof(*sizes.items), by_id);
	FOR_EACH(size, &sizes)
		if (size == sizes.items || by_id(size - 1, size) != 0) {
			used += size->bytes;
			count++;
		}
	return used < quota && count < SNAPSHOTS_MAX ? quota - used : 0;
}

static int fail_quota(struct core *core, struct error *err)
{
	AUTO_FREE struct arena arena = {0};

	core->counts.over_quota++;
	return fail_code(
		err, OVER_QUOTA,
		"this token's snapshots would pass its quota of %s, or be more than %d; one "
		"that is deleted counts for as long as a workspace stands on it",
		format_size(&arena, core->config->quota.snapshot_bytes), SNAPSHOTS_MAX);
}

static int take(struct tenancy *tenancy, const char *id, const char *name, bool transient,
		struct error *err)
{
	const struct terms *terms = &tenancy->terms;
	struct core *core = tenancy->core;
	AUTO_UNLOCK struct fiber_lock *turn = fiber_lock(lock_of(core, terms->client));
	AUTO_UNLOCK struct fiber_lock *held = fiber_lock(&tenancy->changing);
	AUTO_FREE struct arena arena = {0};
	struct text request = tenancy_request(&arena, tenancy);
	uint64_t room = room_of(core, terms->client);
	const char *label = snapshot_label(
		&arena, &(struct snapshot_terms){0, terms->client, terms->template, terms->user,
						 name, tenancy->id, terms->env, terms->layers,
						 wall_clock_ms(), transient});
	struct pairs reply;

	if (!room)
		return fail_quota(core, err);
	fields_add(&request, "snapshot", id);
	fields_add_number(&request, "most_bytes", room);
	fields_add(&request, "label", label);
	if (link_call(&core->usher, PARCEL_SNAPSHOT, &request, &reply, err) < 0)
		return err->code == EFBIG ? fail_quota(core, err) : tenancy_failed(tenancy, err);
	return core_add_snapshot(core, id, label, fields_number(&reply, "bytes"), err) ? 0 : -1;
}

const char *snapshot_take(struct arena *arena, struct tenancy *tenancy, const char *name,
			  struct error *err)
{
	const char *id = core_new_id(tenancy->core, arena);

	if (name && !order_label_is_valid(name))
		error_set(err, EINVAL, "a snapshot's name is " ORDER_LABEL_RULE);
	else if (name && templates_find(tenancy->core->templates, name))
		error_set(err, EINVAL, "\"%s\" is the name of a template", name);
	else if (take(tenancy, id, name, false, err) == 0)
		return id;
	return NULL;
}

int snapshot_discard(struct core *core, const char *client, const char *name, struct error *err)
{
	AUTO_UNLOCK struct fiber_lock *turn = fiber_lock(lock_of(core, client));
	AUTO_FREE struct arena arena = {0};
	struct kept_snapshot *kept = core_find_snapshot(core, client, name);
	struct text request = {.arena = &arena};

	if (!kept)
		return fail_code(err, UNKNOWN_WORKSPACE, "the snapshot \"%.64s\" was not found",
				 name);
	fields_add(&request, "snapshot", kept->id);
	if (link_call(&core->usher, PARCEL_REMOVE_SNAPSHOT, &request, NULL, err) < 0 &&
	    err->code != UNKNOWN_WORKSPACE)
		return -1;
	core_drop_snapshot(core, kept);
	return 0;
}

static void discard_transient(struct core *core, const char *client, const char *id)
{
	struct error err;

	if (snapshot_discard(core, client, id, &err) < 0)
		log_warning("remove the snapshot of a fork: %s", err.text);
}

int tenancy_fork(struct tenancy *tenancy, uint32_t count, uint64_t timeout_ms,
		 fork_reporter *report, void *context, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const struct terms *terms = &tenancy->terms;
	struct wish wish = {core_new_id(tenancy->core, &arena),
			    timeout_ms,
			    terms->on_timeout,
			    terms->auto_resume,
			    .own_hosts = terms->own_hosts,
			    .private_ports = !terms->public_ports};

	FOR_EACH(entry, &terms->metadata)
		if (!text_after(entry->key, OWN_METADATA))
			*list_add(&arena, &wish.metadata) = *entry;
	FOR_EACH(host, &terms->hosts)
		strings_add(&arena, &wish.hosts, arena_strdup(&arena, *host));
	if (take(tenancy, wish.source, NULL, true, err) < 0)
		return -1;
	for (uint32_t i = 0; i < count && !fiber_is_cancelled(); i++) {
		AUTO_RELEASE struct tenancy *fork =
			tenancy_create(tenancy->core, terms->client, &wish, err);

		report(context, fork, err);
	}
	discard_transient(tenancy->core, terms->client, wish.source);
	return 0;
}

void snapshots_tidy(struct core *core)
{
	AUTO_FREE struct arena arena = {0};
	struct pairs left = {0};

	FOR_EACH_SNAPSHOT(kept, core)
		if (kept->terms.transient)
			*list_add(&arena, &left) =
				(struct pair){arena_strdup(&arena, kept->terms.client),
					      arena_strdup(&arena, kept->id)};
	FOR_EACH(one, &left)
		discard_transient(core, one->key, one->value);
}
