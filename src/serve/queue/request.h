/* The body of POST /v1/jobs. deploy/serve/openapi.yaml describes it. */
#pragma once

#include "serve/common/job_order.h"

struct request {
	const struct language *language;
	struct order order; /* checked; without an id or a client */
};

/* An error is for the client, and begins with the JSON path where there is one. */
int request_parse(struct arena *arena, const struct languages *languages, const char *body,
		  size_t size, struct request *request, struct error *err);
