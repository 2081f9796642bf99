/* What the routes share. deploy/serve/openapi.yaml describes what they answer. */
#pragma once

#include "serve/api/clients.h"
#include "serve/api/render.h"
#include "serve/http/http_server.h"
#include "serve/queue/queue.h"

/* An exchange is parked under the number of the job whose end it awaits, or under this. */
#define API_AWAITS_COMMIT 0

struct api {
	struct queue *queue;
	struct core *core; /* see core/core.h */
	struct clients *clients;
	struct http *http;
	struct address_buckets addresses; /* for --ip-rate */
	struct address_buckets wrong_tokens;
	struct bucket wrong_token_lines; /* in the log */
	uint64_t wrong_tokens_unlogged;
};

struct api_call;
typedef void call_step(struct api *api, struct http_exchange *exchange, struct api_call *call);

/* One request to a route. */
struct api_call {
	call_step *step; /* what serves it next */
	struct client *client;
	char id[JOB_ID_LENGTH + 2]; /* from the path; one that is too long matches no job */
	bool waits;
	bool submitted; /* `job` is this call's own */
	struct stored_job job;
	struct rendering rendering;
	struct result_pin pin;
};
