/* The short answers that all routes give: a JSON value, an error, and a refusal. */
#pragma once

#include "serve/api/api.h"
#include "json/writer.h"

#define JSON_TYPE "application/json"

void reply_json(struct http_exchange *exchange, unsigned status, struct json_writer *out);

/* An object with that one member. */
void reply_member(struct http_exchange *exchange, unsigned status, const char *key,
		  const char *value);

/* These two are counted in the metrics. `wait_ns` is for Retry-After: at least a second. */
void reply_invalid(struct api *api, struct http_exchange *exchange, unsigned status,
		   const char *cause);
void reply_refusal(struct api *api, struct http_exchange *exchange, enum refusal why,
		   uint64_t wait_ns);

/* The parts of a refusal, for a protocol whose errors have another form. */
const char *reply_refusal_cause(enum refusal why);
const char *reply_retry_after(struct arena *arena, uint64_t wait_ns);
