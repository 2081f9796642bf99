#include "serve/api/routes.h"

#include <stdio.h>
#include <strings.h>

#include "serve/api/admission.h"
#include "serve/api/jobs_api.h"
#include "serve/api/replies.h"
#include "serve/api/status_api.h"
#include "serve/http/responses.h"

#define ID "{id}"

/* Those below /v1/ need a token. */
static const struct api_route {
	const char *method, *path;
	call_step *step;
	call_step *expect; /* called before the body comes; without it the body is thrown away */
} routes[] = {
	{"POST", JOBS_PATH, jobs_api_post, jobs_api_expect_post},
	{"GET", JOBS_PATH "/" ID, jobs_api_get},
	{"DELETE", JOBS_PATH "/" ID, jobs_api_delete},
	{"POST", JOBS_PATH "/" ID "/cancel", jobs_api_cancel},
	{"GET", "/v1/languages", status_api_languages},
	{"GET", "/healthz", status_api_health},
	{"GET", "/metrics", status_api_metrics},
};

bool route_matches(struct arena *arena, const char *pattern, const char *path, const char **id)
{
	const char *found = NULL;

	for (;;) {
		size_t wanted = strcspn(pattern += strspn(pattern, "/"), "/");
		size_t length = strcspn(path += strspn(path, "/"), "/");

		if (!wanted || !length) {
			*id = found;
			return wanted == length;
		}
		if (text_after(pattern, ID))
			found = arena_copy(arena, path, length);
		else if (wanted != length || strncmp(pattern, path, length) != 0)
			return false;
		pattern += wanted;
		path += length;
	}
}

static const struct api_route *find_route(struct http_exchange *exchange, struct api_call *call)
{
	AUTO_FREE struct arena arena = {0};
	const char *method = exchange_method(exchange);
	struct strings allowed = {0};

	for (const struct api_route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
		const char *id;

		if (!route_matches(&arena, route->path, exchange_path(exchange), &id))
			continue;
		(void)snprintf(call->id, sizeof(call->id), "%s", id ?: "");
		if (text_equal(route->method, text_equal(method, "HEAD") ? "GET" : method))
			return route;
		strings_add(&arena, &allowed, route->method);
	}
	if (!allowed.count) {
		reply_member(exchange, 404, "error", "no such route");
		return NULL;
	}
	reply_member(exchange, 405, "error", "this route does not take that method");
	exchange_add_header(exchange, "Allow", text_join(&arena, &allowed, ", "));
	return NULL;
}

static bool parse_truth(const char *text, bool *truth)
{
	*truth = !*text || text_equal(text, "1") || strcasecmp(text, "true") == 0;
	return *truth || text_equal(text, "0") || strcasecmp(text, "false") == 0;
}

static void begin(void *context, struct http_exchange *exchange, void *state)
{
	AUTO_FREE struct arena arena = {0};
	struct strings words = text_split(&arena, exchange_path(exchange), "/");
	struct api_call *call = state;
	struct api *api = context;
	const struct api_route *route;

	if (words.count && text_equal(words.items[0], "v1")) {
		call->client = admission_check(api, exchange);
		if (!call->client)
			return;
	}
	route = find_route(exchange, call);
	if (!route)
		return;
	call->step = route->step;
	if (!parse_truth(exchange_parameter(exchange, "wait") ?: "false", &call->waits))
		reply_invalid(api, exchange, 400, "wait: expected true or false");
	else if (route->expect)
		route->expect(api, exchange, call);
}

static void serve(void *context, struct http_exchange *exchange, void *state)
{
	struct api_call *call = state;

	call->step(context, exchange, call);
}

static void end(void *context, void *state, bool abandoned)
{
	jobs_api_end(context, state, abandoned);
}

struct http_handlers routes_handlers(struct api *api)
{
	return (struct http_handlers){api, sizeof(struct api_call), begin, serve, end};
}
