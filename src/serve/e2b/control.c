#include "serve/e2b/control.h"

#include <limits.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/path.h"
#include "serve/api/admission.h"
#include "serve/core/snapshots.h"
#include "serve/e2b/describing.h"
#include "serve/e2b/listing.h"
#include "serve/e2b/wishes.h"

/* The members of all the small bodies. */
struct options {
	struct optional_u32 timeout, count;
	struct optional_bool memory;
	const char *name;
};

static const struct json_field options_fields[] = {
	JSON_FIELD(struct options, timeout, "timeout", json_optional_u32),
	JSON_FIELD(struct options, timeout, "duration", json_optional_u32),
	JSON_FIELD(struct options, count, "count", json_optional_u32),
	JSON_FIELD(struct options, memory, "memory", json_optional_bool),
	JSON_FIELD(struct options, name, "name", json_string),
	{0},
};
static const struct json_type options_type = JSON_STRUCT(struct options, options_fields);

static int find(struct e2b_call *call, struct error *err)
{
	call->tenancy = core_find(call->api->core, call->client, call->id, err);
	return call->tenancy ? 0 : -1;
}

/* Little is kept of a body, since a change can wait its turn for long after its client has gone. */
static int find_with_options(struct e2b_call *call, struct options *options, struct error *err)
{
	AUTO_FREE struct arena scratch = {0};

	*options = (struct options){0};
	if (find(call, err) < 0 || e2b_read_json(call, &scratch, &options_type, options, err) < 0)
		return -1;
	if (options->name)
		options->name =
			arena_printf(call->dialogue->arena, "%.*s", NAME_MAX, options->name);
	return 0;
}

static bool drops_memory(const struct options *options)
{
	return options->memory.set && !options->memory.value;
}

static int check_only_files(const struct options *options, struct error *err)
{
	if (options->memory.value)
		return fail(err, "memory: a snapshot or a fork of this service has only the files");
	return 0;
}

/* Making a workspace counts against --rate, as submitting a job does. */
static int pay_rate(struct e2b_call *call, struct error *err)
{
	uint64_t wait_ns = bucket_take(call->bucket, &call->api->core->config->rate, clock_now());

	return wait_ns ? admission_refuse(call->api, call->dialogue, REFUSED_RATE, wait_ns, err)
		       : 0;
}

static int answer_sandbox(struct e2b_call *call, unsigned status)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};

	describe_sandbox(&json, NULL, call, call->tenancy);
	return e2b_answer_json(call, status, &json);
}

static int create(struct e2b_call *call, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text body = {.arena = &arena};
	struct error ignored;
	struct wish wish;

	if (pay_rate(call, err) < 0 || e2b_read_body(call, &body, err) < 0 ||
	    wishes_read_sandbox(&arena, &body, &wish, err) < 0)
		return -1;
	call->tenancy = tenancy_create(call->api->core, call->client, &wish, err);
	if (!call->tenancy)
		return -1;
	/* Nobody would learn its id. */
	if (fiber_is_cancelled())
		tenancy_delete(call->tenancy, &ignored);
	return answer_sandbox(call, 201);
}

static int get(struct e2b_call *call, struct error *err)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};

	if (find(call, err) < 0)
		return -1;
	describe_details(&json, call, call->tenancy, false);
	return e2b_answer_json(call, 200, &json);
}

static int end(struct e2b_call *call, struct error *err)
{
	if (find(call, err) < 0 || tenancy_delete(call->tenancy, err) < 0)
		return -1;
	return e2b_answer_empty(call);
}

static int resume(struct e2b_call *call, struct error *err)
{
	struct options options;
	int rested;

	if (find_with_options(call, &options, err) < 0)
		return -1;
	if (drops_memory(&options) && call->tenancy->terms.rest == REST_FROZEN &&
	    tenancy_pause(call->tenancy, REST_PUT_AWAY, err) < 0)
		return -1;
	rested = tenancy_resume(call->tenancy, wishes_timeout_ms(options.timeout), err);
	return rested < 0 ? -1 : answer_sandbox(call, rested ? 201 : 200);
}

static int set_timeout(struct e2b_call *call, struct error *err)
{
	bool only_longer = strstr(call->dialogue->path, "/refreshes");
	struct options options;

	if (find_with_options(call, &options, err) < 0 ||
	    tenancy_set_timeout(call->tenancy, wishes_timeout_ms(options.timeout), only_longer,
				err) < 0)
		return -1;
	return e2b_answer_empty(call);
}

static int rest(struct e2b_call *call, struct error *err)
{
	struct options options;

	if (find_with_options(call, &options, err) < 0 ||
	    tenancy_pause(call->tenancy, drops_memory(&options) ? REST_PUT_AWAY : REST_FROZEN,
			  err) < 0)
		return -1;
	return e2b_answer_empty(call);
}

static int read_network(struct e2b_call *call, struct wish *wish, struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct arena *arena = call->dialogue->arena;
	struct text body = {.arena = &scratch};
	struct strings hosts = {0};

	if (e2b_read_body(call, &body, err) < 0 ||
	    wishes_read_network(&scratch, &body, wish, err) < 0)
		return -1;
	FOR_EACH(host, &wish->hosts)
		strings_add(arena, &hosts, arena_strdup(arena, *host));
	wish->hosts = hosts;
	return 0;
}

static int set_network(struct e2b_call *call, struct error *err)
{
	struct wish wish;

	if (find(call, err) < 0 || read_network(call, &wish, err) < 0 ||
	    tenancy_set_hosts(call->tenancy, wish.own_hosts, &wish.hosts, err) < 0)
		return -1;
	return e2b_answer_empty(call);
}

static int measure(struct e2b_call *call, struct error *err)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};
	const char *from_text = dialogue_parameter(call->dialogue, "start");
	const char *to_text = dialogue_parameter(call->dialogue, "end");
	uint64_t from = 0;
	uint64_t to = UINT64_MAX;
	size_t count;

	if ((from_text && !parse_u64(from_text, &from)) || (to_text && !parse_u64(to_text, &to)))
		return fail(err, "start and end are seconds since 1970");
	if (find(call, err) < 0 || tenancy_measure(call->tenancy, err) < 0)
		return -1;
	count = call->tenancy->sample_count;
	json_open_array(&json, NULL);
	for (size_t i = count - MIN(count, TENANCY_SAMPLES); i < count; i++) {
		const struct usage_sample *sample = &call->tenancy->samples[i % TENANCY_SAMPLES];

		if (sample->at_ms / 1000 >= from && sample->at_ms / 1000 <= to)
			describe_sample(&json, call->tenancy, sample);
	}
	json_close_array(&json);
	return e2b_answer_json(call, 200, &json);
}

static int take_snapshot(struct e2b_call *call, struct error *err)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};
	struct options options;
	const char *id;

	if (find_with_options(call, &options, err) < 0 || check_only_files(&options, err) < 0)
		return -1;
	id = snapshot_take(call->dialogue->arena, call->tenancy, options.name, err);
	if (!id)
		return -1;
	describe_snapshot(&json, id, options.name);
	return e2b_answer_json(call, 201, &json);
}

static int discard_snapshot(struct e2b_call *call, struct error *err)
{
	if (templates_find(call->api->core->templates, call->id))
		return fail_code(err, EPERM,
				 "a template is the administrator's, and cannot be deleted");
	if (snapshot_discard(call->api->core, call->client, call->id, err) < 0)
		return -1;
	return e2b_answer_empty(call);
}

struct fork_answer {
	const struct e2b_call *call;
	struct json_writer json;
};

static void report_fork(void *context, const struct tenancy *fork, const struct error *err)
{
	struct fork_answer *answer = context;

	json_open_object(&answer->json, NULL);
	if (fork)
		describe_sandbox(&answer->json, "sandbox", answer->call, fork);
	else
		e2b_put_error(&answer->json, "error", e2b_status(err->code), err->text);
	json_close_object(&answer->json);
}

static int make_forks(struct e2b_call *call, struct error *err)
{
	struct fork_answer answer = {call, {.text.arena = call->dialogue->arena}};
	struct options options;
	uint32_t count;

	if (pay_rate(call, err) < 0 || find_with_options(call, &options, err) < 0 ||
	    check_only_files(&options, err) < 0)
		return -1;
	count = options.count.set ? options.count.value : 1;
	if (!count || count > FORKS_MAX)
		return fail(err, "count: expected a number from 1 to %d", FORKS_MAX);
	json_open_array(&answer.json, NULL);
	if (tenancy_fork(call->tenancy, count, wishes_timeout_ms(options.timeout), report_fork,
			 &answer, err) < 0)
		return -1;
	json_close_array(&answer.json);
	return e2b_answer_json(call, 201, &answer.json);
}

static int find_template(struct e2b_call *call, struct error *err)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};
	const struct kept_snapshot *kept =
		core_find_snapshot(call->api->core, call->client, call->id);

	if (!kept && !templates_find(call->api->core->templates, call->id))
		return fail_code(err, ENOENT, "the template \"%.64s\" was not found", call->id);
	json_open_object(&json, NULL);
	json_put_string(&json, "templateID", kept ? kept->id : call->id);
	json_put_bool(&json, "public", !kept);
	json_close_object(&json);
	return e2b_answer_json(call, 200, &json);
}

static const struct e2b_route routes[] = {
	{"POST", "/sandboxes", create},
	{"POST", "/v2/sandboxes", create},
	{"GET", "/sandboxes", listing_running_sandboxes},
	{"GET", "/v2/sandboxes", listing_sandboxes},
	{"GET", "/sandboxes/{id}", get},
	{"DELETE", "/sandboxes/{id}", end},
	{"POST", "/sandboxes/{id}/connect", resume},
	{"POST", "/v2/sandboxes/{id}/connect", resume},
	{"POST", "/sandboxes/{id}/resume", resume},
	{"POST", "/sandboxes/{id}/pause", rest},
	{"POST", "/sandboxes/{id}/timeout", set_timeout},
	{"POST", "/sandboxes/{id}/refreshes", set_timeout},
	{"PUT", "/sandboxes/{id}/network", set_network},
	{"GET", "/sandboxes/{id}/metrics", measure},
	{"POST", "/sandboxes/{id}/fork", make_forks},
	{"POST", "/sandboxes/{id}/snapshots", take_snapshot},
	{"GET", "/snapshots", listing_snapshots},
	{"DELETE", "/templates/{id}", discard_snapshot},
	{"GET", "/templates/aliases/{id}", find_template},
	{0},
};

/* The rest of E2B's API. The SDKs would take a 404 there for a missing object. */
static const struct pair lacking[] = {
	{"/volumes", "volumes"},
	{"/volumecontent", "volumes"},
	{"/secrets", "secrets"},
	{"/templates", "builds or tags of templates; its administrator lists them in a file"},
	{"/v2/templates", "builds of templates; its administrator lists them in a file"},
	{"/v3/templates", "builds of templates; its administrator lists them in a file"},
};

static const char *lack_at(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
		if (path_below(path, lacking[i].key))
			return lacking[i].value;
	return NULL;
}

static void answer_error(struct e2b_call *call, const struct error *err)
{
	const char *lack = lack_at(call->dialogue->path);
	struct error own;

	if (lack && call->client && (!call->id || text_equal(call->id, "tags"))) {
		error_set(&own, E2B_UNIMPLEMENTED, "this service has no %s", lack);
		err = &own;
	}
	e2b_answer_client_error(call, err);
}

static const struct e2b_interface control = {routes, e2b_admit_client, answer_error};

bool control_claims(const struct http_exchange *exchange)
{
	return e2b_has_path(&control, exchange_path(exchange)) || lack_at(exchange_path(exchange));
}

void control_serve(struct api *api, struct dialogue *dialogue)
{
	e2b_dispatch(&control, api, dialogue);
}
