/* The routes: who may call each, and what it answers. deploy/serve/openapi.yaml describes them. */
#pragma once

#include "serve/api/clients.h"
#include "serve/http/server.h"
#include "serve/queue/queue.h"

/* An exchange is parked under the number of the job whose end it awaits, or under this. */
#define API_AWAITS_COMMIT 0

struct api {
	struct queue *queue;
	struct clients *clients;
	struct http *http;
	struct address_buckets addresses;
};

struct http_handlers api_handlers(struct api *api);
