#include "serve/core/core.h"

#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

#include "base/log.h"
#include "base/number.h"
#include "serve/common/fields.h"
#include "json/schema.h"

#define LABEL_VERSION 1
#define LABEL_BYTES (64 * KIB)
#define SECRET_LETTERS 40

static const struct named_value rest_names[] = {
	{"none", REST_NONE}, {"frozen", REST_FROZEN}, {"put-away", REST_PUT_AWAY}, {0}};
static const struct json_type rest_type = JSON_ENUM("rest", rest_names);
static const struct json_type version_type = JSON_INTEGER(uint32_t, 1, LABEL_VERSION);

#define FIELD(member, ...) JSON_FIELD(struct terms, member, #member, __VA_ARGS__)
static const struct json_field terms_fields[] = {
	FIELD(version, version_type, JSON_REQUIRED),
	FIELD(client, json_string, JSON_REQUIRED),
	FIELD(template, json_string, JSON_REQUIRED),
	FIELD(user, json_string, JSON_REQUIRED),
	FIELD(token, json_string, JSON_REQUIRED),
	FIELD(port_token, json_string, JSON_REQUIRED),
	FIELD(public_ports, json_bool),
	FIELD(metadata, json_pairs),
	FIELD(env, json_pairs),
	FIELD(layers, json_pairs),
	FIELD(started_ms, json_u64),
	FIELD(on_timeout, rest_type),
	FIELD(auto_resume, json_bool),
	FIELD(ends_ms, json_u64),
	FIELD(rest, rest_type),
	FIELD(own_hosts, json_bool),
	FIELD(hosts, json_strings),
	{0},
};
static const struct json_type terms_type = JSON_STRUCT(struct terms, terms_fields);
#undef FIELD

#define FIELD(member, ...) JSON_FIELD(struct snapshot_terms, member, #member, __VA_ARGS__)
static const struct json_field snapshot_fields[] = {
	FIELD(version, version_type, JSON_REQUIRED),
	FIELD(client, json_string, JSON_REQUIRED),
	FIELD(template, json_string, JSON_REQUIRED),
	FIELD(user, json_string, JSON_REQUIRED),
	FIELD(name, json_string),
	FIELD(source, json_string),
	FIELD(env, json_pairs),
	FIELD(layers, json_pairs),
	FIELD(made_ms, json_u64),
	FIELD(transient, json_bool),
	{0},
};
static const struct json_type snapshot_type = JSON_STRUCT(struct snapshot_terms, snapshot_fields);

uint64_t wall_clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / NS_PER_MS;
}

/* Each has five bits. */
static const char *random_letters(struct arena *arena, size_t count)
{
	char *letters = arena_array(arena, count + 1, 1);

	if (getrandom(letters, count, 0) != (ssize_t)count)
		abort();
	for (size_t i = 0; i < count; i++)
		letters[i] = "abcdefghijkmnpqrstuvwxyz23456789"[letters[i] & 31];
	return letters;
}

const char *core_new_id(const struct core *core, struct arena *arena)
{
	const char *letters = random_letters(arena, CORE_ID_LETTERS);

	return core->config->replica ? arena_printf(arena, "%sx%s", core->config->replica, letters)
				     : letters;
}

const char *core_new_secret(struct arena *arena)
{
	return random_letters(arena, SECRET_LETTERS);
}

bool secret_matches(const char *secret, const char *offered)
{
	volatile char difference = 0;

	if (!offered || strlen(offered) != strlen(secret))
		return false;
	for (size_t i = 0; secret[i]; i++)
		difference |= (char)(secret[i] ^ offered[i]);
	return !difference;
}

const char *terms_label(struct arena *arena, const struct terms *terms, struct error *err)
{
	struct terms versioned = *terms;
	struct text label;

	versioned.version = LABEL_VERSION;
	label = json_encode_text(arena, &terms_type, &versioned, NULL);
	if (label.length <= LABEL_BYTES)
		return label.data;
	error_set(err, E2BIG, "its metadata, variables and hosts take more than 64 KiB");
	return NULL;
}

const char *snapshot_label(struct arena *arena, const struct snapshot_terms *terms)
{
	struct snapshot_terms versioned = *terms;

	versioned.version = LABEL_VERSION;
	return json_encode_text(arena, &snapshot_type, &versioned, NULL).data;
}

/* The entry lies in its own arena. */
static void free_with(struct arena *own)
{
	struct arena arena = *own;

	arena_free(&arena);
}

struct tenancy *core_add(struct core *core, const char *id, const char *label, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct tenancy *tenancy = arena_new(&arena, struct tenancy);

	if (json_decode_text(&arena, label, strlen(label), &terms_type, &tenancy->terms, err) < 0)
		return NULL;
	tenancy->core = core;
	tenancy->id = arena_strdup(&arena, id);
	tenancy->holders = 1;
	tenancy->arena = arena;
	arena = (struct arena){0};
	TAILQ_INSERT_TAIL(&core->tenancies, tenancy, link);
	return tenancy;
}

struct kept_snapshot *core_add_snapshot(struct core *core, const char *id, const char *label,
					uint64_t bytes, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct kept_snapshot *kept = arena_new(&arena, struct kept_snapshot);

	if (json_decode_text(&arena, label, strlen(label), &snapshot_type, &kept->terms, err) < 0)
		return NULL;
	kept->id = arena_strdup(&arena, id);
	kept->bytes = bytes;
	kept->arena = arena;
	arena = (struct arena){0};
	TAILQ_INSERT_TAIL(&core->snapshots, kept, link);
	return kept;
}

struct tenancy *tenancy_hold(struct tenancy *tenancy)
{
	tenancy->holders++;
	return tenancy;
}

void tenancy_release(struct tenancy **held)
{
	struct tenancy *tenancy = *held;

	*held = NULL;
	if (!tenancy || --tenancy->holders)
		return;
	arena_free(&tenancy->hosts_arena);
	free_with(&tenancy->arena);
}

void core_drop(struct tenancy *tenancy)
{
	if (tenancy->phase == TENANCY_GONE)
		return;
	tenancy->phase = TENANCY_GONE;
	TAILQ_REMOVE(&tenancy->core->tenancies, tenancy, link);
	tenancy_release(&tenancy);
}

void core_drop_snapshot(struct core *core, struct kept_snapshot *snapshot)
{
	TAILQ_REMOVE(&core->snapshots, snapshot, link);
	free_with(&snapshot->arena);
}

static int take_item(struct core *core, const struct pairs *item, struct error *err)
{
	const char *label = pairs_get(item, "label") ?: "";
	const char *id = pairs_get(item, "id");
	struct tenancy *tenancy;

	if (!id)
		return core_add_snapshot(core, pairs_get(item, "snapshot"), label,
					 fields_number(item, "bytes"), err)
			       ? 0
			       : -1;
	tenancy = core_add(core, id, label, err);
	if (!tenancy)
		return -1;
	tenancy->phase = TENANCY_LIVE;
	tenancy->limits = (struct job_limits){.memory_bytes = fields_number(item, "memory"),
					      .millicpus = fields_number(item, "millicpus"),
					      .scratch_bytes = fields_number(item, "scratch")};
	/* The label is written after the change, so a crash can leave it behind. */
	if (fields_number(item, "paused") && !tenancy->terms.rest)
		tenancy->terms.rest = REST_FROZEN;
	return 0;
}

int core_load(struct core *core, struct error *err)
{
	AUTO_LINK struct link link = {.steadfast = true};

	TAILQ_INIT(&core->tenancies);
	TAILQ_INIT(&core->snapshots);
	core->timekeeper = fiber_self();
	if (link_open(&link, &core->usher, err) < 0 ||
	    link_ask(&link, PARCEL_LIST, &(struct text){0}, err) < 0)
		return -1;
	for (;;) {
		AUTO_FREE struct arena arena = {0};
		struct pairs item;
		int more = link_hear(&link, &arena, &item, err);

		if (more <= 0)
			return more;
		if (take_item(core, &item, err) < 0)
			log_warning("%s is left as it is, since its label cannot be read: %s",
				    pairs_get(&item, "id") ?: pairs_get(&item, "snapshot"),
				    err->text);
	}
}

bool tenancy_belongs(const struct tenancy *tenancy, const char *client)
{
	return tenancy->phase == TENANCY_LIVE &&
	       (!client || text_equal(tenancy->terms.client, client));
}

static int fail_unknown(const char *id, struct error *err)
{
	return fail_code(err, UNKNOWN_WORKSPACE, "the workspace \"%.64s\" was not found", id);
}

struct tenancy *core_find(struct core *core, const char *client, const char *id, struct error *err)
{
	FOR_EACH_TENANCY(tenancy, core)
		if (text_equal(tenancy->id, id) && tenancy_belongs(tenancy, client))
			return tenancy_hold(tenancy);
	fail_unknown(id ?: "", err);
	return NULL;
}

struct kept_snapshot *core_find_snapshot(struct core *core, const char *client, const char *name)
{
	struct kept_snapshot *newest = NULL;

	FOR_EACH_SNAPSHOT(kept, core)
		if (text_equal(kept->terms.client, client) &&
		    (text_equal(kept->id, name) || text_equal(kept->terms.name, name)) &&
		    (!newest || kept->terms.made_ms >= newest->terms.made_ms))
			newest = kept;
	return newest;
}

int tenancy_check(const struct tenancy *tenancy, struct error *err)
{
	return tenancy->phase <= TENANCY_LIVE ? 0 : fail_unknown(tenancy->id, err);
}

int tenancy_failed(struct tenancy *tenancy, struct error *err)
{
	if (err->code == UNKNOWN_WORKSPACE)
		core_drop(tenancy);
	if (err->code != ECANCELED)
		tenancy_check(tenancy, err);
	return -1;
}

struct text tenancy_request(struct arena *arena, const struct tenancy *tenancy)
{
	struct text request = {.arena = arena};

	fields_add(&request, "id", tenancy->id);
	return request;
}
