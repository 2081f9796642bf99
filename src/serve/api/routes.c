#include "serve/api/routes.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/number.h"
#include "serve/api/render.h"
#include "serve/common/request_limits.h"

#define JSON_TYPE "application/json"
#define JOBS_PATH "/v1/jobs"

struct api_call;
typedef void call_step(struct api *api, struct http_exchange *exchange, struct api_call *call);

struct api_call {
	call_step *step; /* what serves it next */
	struct client *client;
	bool waits;
	struct stored_job job;
	struct rendering rendering;
};

static void answer_json(struct http_exchange *exchange, unsigned status, struct json_writer *out)
{
	text_add(&out->text, "\n");
	exchange_answer(exchange, status, JSON_TYPE, &out->text);
}

static void answer_member(struct http_exchange *exchange, unsigned status, const char *key,
			  const char *value)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	json_open_object(&out, NULL);
	json_put_string(&out, key, value);
	json_close_object(&out);
	answer_json(exchange, status, &out);
}

static void refuse_invalid(struct api *api, struct http_exchange *exchange, unsigned status,
			   const char *cause)
{
	api->queue->metrics.refused[REFUSED_INVALID]++;
	answer_member(exchange, status, "error", cause);
}

/* `wait_ns` is for Retry-After, which is at least a second. */
static void refuse(struct api *api, struct http_exchange *exchange, enum refusal why,
		   uint64_t wait_ns)
{
	static const struct {
		unsigned status;
		const char *cause;
	} answers[REFUSAL_COUNT] = {
		[REFUSED_TOKEN] = {401,
				   "expected \"Authorization: Bearer TOKEN\" with a valid token"},
		[REFUSED_RATE] = {429, "this token is over its rate"},
		[REFUSED_ADDRESS_RATE] = {429, "this address is over its rate"},
		[REFUSED_QUEUE_FULL] = {503, "the queue is full"},
		[REFUSED_STORE] = {503, "the store is full, or cannot be written"},
		[REFUSED_MEMORY] = {503, "too many large requests are under way"},
		[REFUSED_CONNECTIONS] = {503, "this token has too many requests under way"},
		[REFUSED_DRAINING] = {503, "the service is shutting down"},
	};
	AUTO_FREE struct arena arena = {0};

	api->queue->metrics.refused[why]++;
	answer_member(exchange, answers[why].status, "error", answers[why].cause);
	if (why == REFUSED_TOKEN)
		exchange_add_header(exchange, "WWW-Authenticate", "Bearer");
	else
		exchange_add_header(
			exchange, "Retry-After",
			arena_printf(&arena, "%" PRIu64, MAX(howmany(wait_ns, NS_PER_SECOND), 1)));
}

/* Reads the job as it is now, or answers. Another client's job is none. */
static bool find_job(struct api *api, struct http_exchange *exchange, struct api_call *call,
		     const char *id)
{
	int found = job_store_find(api->queue->store, id, &call->job);

	if (found > 0 && text_equal(call->job.client, call->client->name))
		return true;
	if (found < 0)
		refuse(api, exchange, REFUSED_STORE, 0);
	else
		answer_member(exchange, 404, "error", "no such job");
	return false;
}

/* The same for a call that was parked. If the store has failed, what it awaited was undone. */
static bool find_job_again(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	const struct stored_job known = call->job;

	if (!api->queue->broken)
		return find_job(api, exchange, call, known.id);
	refuse(api, exchange, REFUSED_STORE, 0);
	return false;
}

static void park(struct http_exchange *exchange, struct api_call *call, int64_t key,
		 call_step *next)
{
	call->step = next;
	exchange_park(exchange, key);
}

static int produce_job(void *state, struct text *out)
{
	return render_next(&((struct api_call *)state)->rendering, out);
}

static void answer_job(struct api *api, struct http_exchange *exchange, struct api_call *call,
		       unsigned status)
{
	AUTO_FREE struct arena arena = {0};

	call->rendering = render_begin(api->queue->store, &call->job);
	if (!exchange_stream(exchange, status, JSON_TYPE, produce_job))
		refuse(api, exchange, REFUSED_STORE, 0);
	else if (text_equal(exchange_method(exchange), "POST"))
		exchange_add_header(exchange, "Location",
				    arena_printf(&arena, "%s" JOBS_PATH "/%s",
						 api->queue->config->url, call->job.id));
}

static void answer_accepted(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	if (find_job_again(api, exchange, call))
		answer_job(api, exchange, call, 202);
}

static void answer_current(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	if (find_job_again(api, exchange, call))
		answer_job(api, exchange, call, 200);
}

/* A queued job that the service will not get to is promised instead, and runs after a restart. */
static void answer_when_ended(struct api *api, struct http_exchange *exchange,
			      struct api_call *call)
{
	if (!find_job_again(api, exchange, call))
		return;
	if (call->job.status > JOB_RUNNING) {
		answer_job(api, exchange, call, 200);
	} else if (call->job.status == JOB_QUEUED && api->queue->phase == QUEUE_STOPPED) {
		job_store_promise(api->queue->store, &call->job);
		park(exchange, call, API_AWAITS_COMMIT, answer_accepted);
	} else {
		park(exchange, call, call->job.number, answer_when_ended);
	}
}

static void answer_removed(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	(void)call;
	if (api->queue->broken)
		refuse(api, exchange, REFUSED_STORE, 0);
	else
		exchange_answer(exchange, 204, NULL, &(struct text){0});
}

static void post_job(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	AUTO_FREE struct arena arena = {0};
	struct queue *queue = api->queue;
	struct request request;
	enum refusal refusal;
	struct bytes body;
	struct error err;

	body.data = exchange_body(exchange, &body.size);
	if (!body.data && errno == EFBIG) {
		refuse_invalid(api, exchange, 413,
			       arena_printf(&arena, "the body is larger than the limit of %s",
					    format_size(&arena, queue->config->max_body)));
	} else if (!body.data) {
		refuse(api, exchange, REFUSED_MEMORY, 0);
	} else if (STORE_OWN_BYTES + body.size > queue->config->store_bytes) {
		refuse_invalid(api, exchange, 413, "the body is larger than the store can hold");
	} else if (!queue_admits(queue, call->client->name, &refusal)) {
		refuse(api, exchange, refusal, 0);
	} else if (request_parse(&arena, queue->languages, body.data, body.size, &request, &err) <
		   0) {
		refuse_invalid(api, exchange, 400, err.text);
	} else if (!queue_make_room(queue, body.size)) {
		refuse(api, exchange, REFUSED_STORE, 0);
	} else {
		queue_submit(queue, call->client->name, &request, body, !call->waits, &call->job);
		if (call->waits)
			park(exchange, call, call->job.number, answer_when_ended);
		else
			park(exchange, call, API_AWAITS_COMMIT, answer_accepted);
	}
}

static const char *id_in_path(const struct http_exchange *exchange)
{
	return text_after(exchange_path(exchange), JOBS_PATH "/");
}

static void get_job(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	if (!find_job(api, exchange, call, id_in_path(exchange)))
		return;
	if (call->waits && call->job.status <= JOB_RUNNING)
		answer_when_ended(api, exchange, call);
	else
		answer_job(api, exchange, call, 200);
}

static void delete_job(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	if (!find_job(api, exchange, call, id_in_path(exchange)))
		return;
	if (call->job.status > JOB_RUNNING) {
		job_store_remove_job(api->queue->store, call->job.number);
		park(exchange, call, API_AWAITS_COMMIT, answer_removed);
	} else if (queue_cancel(api->queue, &call->job)) {
		park(exchange, call, API_AWAITS_COMMIT, answer_current);
	} else {
		park(exchange, call, call->job.number, answer_when_ended);
	}
}

static void get_languages(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	(void)call;
	json_open_object(&out, NULL);
	json_open_array(&out, "languages");
	FOR_EACH(language, api->queue->languages) {
		if (!language->name)
			continue;
		json_open_object(&out, NULL);
		json_put_string(&out, "name", language->name);
		json_put_string(&out, "file", language->file);
		json_encode(&out, "command", &json_strings, &language->command);
		json_put_string(&out, "policy", language->policy.name);
		json_encode(&out, "limits", &limits_type, &language->limits);
		json_close_object(&out);
	}
	json_close_array(&out);
	json_close_object(&out);
	answer_json(exchange, 200, &out);
}

static void get_health(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	(void)call;
	if (api->queue->phase != QUEUE_OPEN)
		answer_member(exchange, 503, "status", "draining");
	else if (api->queue->broken)
		answer_member(exchange, 503, "status", "store failed");
	else
		answer_member(exchange, 200, "status", "ok");
}

static void get_metrics(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	AUTO_FREE struct arena arena = {0};
	struct text out = {.arena = &arena};
	struct queue *queue = api->queue;
	size_t *ready = arena_array(&arena, queue->languages->count, sizeof(*ready));
	const struct gauges gauges = {
		.queued = job_store_count_queued(queue->store, NULL),
		.queue_capacity = queue->config->queue,
		.running = pool_count_busy(&queue->pool),
		.workers = queue->config->workers,
		.pool_size = queue->config->pool,
		.store_bytes = job_store_used_bytes(queue->store),
		.store_capacity = queue->config->store_bytes,
		.connections = http_count_connections(api->http),
		.languages = queue->languages,
		.ready = ready,
	};

	(void)call;
	for (size_t i = 0; i < queue->languages->count; i++)
		ready[i] = pool_count_ready(&queue->pool, i);
	metrics_write(&out, &queue->metrics, &gauges);
	exchange_answer(exchange, 200, "text/plain; version=0.0.4; charset=utf-8", &out);
}

/* A path that ends with a slash takes an id. Those below /v1/ need a token. */
static const struct route {
	const char *method, *path;
	call_step *step;
} routes[] = {
	{"POST", JOBS_PATH, post_job},	       {"GET", JOBS_PATH "/", get_job},
	{"DELETE", JOBS_PATH "/", delete_job}, {"GET", "/v1/languages", get_languages},
	{"GET", "/healthz", get_health},       {"GET", "/metrics", get_metrics},
};

static call_step *find_route(struct http_exchange *exchange)
{
	AUTO_FREE struct arena arena = {0};
	const char *method = exchange_method(exchange);
	struct strings allowed = {0};

	for (const struct route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
		const char *rest = text_after(exchange_path(exchange), route->path);

		if (!rest || text_ends_with(route->path, "/") != (*rest != '\0'))
			continue;
		if (text_equal(route->method, text_equal(method, "HEAD") ? "GET" : method))
			return route->step;
		strings_add(&arena, &allowed, route->method);
	}
	if (!allowed.count) {
		answer_member(exchange, 404, "error", "no such route");
		return NULL;
	}
	answer_member(exchange, 405, "error", "this route does not take that method");
	exchange_add_header(exchange, "Allow", text_join(&arena, &allowed, ", "));
	return NULL;
}

/* The address pays first, so that its rate also bounds the guessing of tokens. */
static bool admit_client(struct api *api, struct http_exchange *exchange, struct api_call *call)
{
	const struct rate *rate = &api->queue->config->ip_rate;
	uint64_t wait_ns = 0;

	if (rate->count)
		wait_ns = bucket_take(address_bucket(&api->addresses, exchange_address(exchange)),
				      rate, clock_now());
	if (!wait_ns)
		call->client = clients_authenticate(api->clients,
						    exchange_header(exchange, "Authorization"));
	if (!call->client)
		refuse(api, exchange, wait_ns ? REFUSED_ADDRESS_RATE : REFUSED_TOKEN, wait_ns);
	else if (!exchange_claim(exchange, call->client))
		refuse(api, exchange, REFUSED_CONNECTIONS, 0);
	else
		return true;
	return false;
}

static void begin(void *context, struct http_exchange *exchange, void *state)
{
	static const struct named_value truths[] = {{"", 1},  {"true", 1},  {"True", 1},
						    {"1", 1}, {"false", 0}, {"False", 0},
						    {"0", 0}, {0}};
	const struct named_value *wait =
		named_value_find(truths, exchange_parameter(exchange, "wait") ?: "false");
	struct api_call *call = state;
	struct api *api = context;
	uint64_t wait_ns;

	if (text_after(exchange_path(exchange), "/v1/") && !admit_client(api, exchange, call))
		return;
	call->step = find_route(exchange);
	if (!call->step)
		return;
	if (!wait) {
		refuse_invalid(api, exchange, 400, "wait: expected true or false");
		return;
	}
	call->waits = wait->value;
	if (call->step != post_job)
		return;
	wait_ns = bucket_take(&call->client->bucket, &api->queue->config->rate, clock_now());
	if (wait_ns)
		refuse(api, exchange, REFUSED_RATE, wait_ns);
	else
		exchange_keep_body(exchange);
}

static void serve(void *context, struct http_exchange *exchange, void *state)
{
	struct api_call *call = state;

	call->step(context, exchange, call);
}

struct http_handlers api_handlers(struct api *api)
{
	return (struct http_handlers){api, sizeof(struct api_call), begin, serve};
}
