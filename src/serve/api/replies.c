#include "serve/api/replies.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "serve/http/responses.h"

static const struct {
	unsigned status;
	const char *cause;
} answers[REFUSAL_COUNT] = {
	[REFUSED_TOKEN] = {401, "expected \"Authorization: Bearer TOKEN\" with a valid token"},
	[REFUSED_RATE] = {429, "this token is over its rate"},
	[REFUSED_ADDRESS_RATE] = {429, "this address is over its rate"},
	[REFUSED_QUEUE_FULL] = {503, "the queue is full"},
	[REFUSED_STORE] = {503, "the store is full, or cannot be written"},
	[REFUSED_CONNECTIONS] = {503, "this client has too many requests under way"},
	[REFUSED_DRAINING] = {503, "the service is shutting down"},
};

void reply_json(struct http_exchange *exchange, unsigned status, struct json_writer *out)
{
	text_add(&out->text, "\n");
	exchange_answer(exchange, status, JSON_TYPE, &out->text);
}

void reply_member(struct http_exchange *exchange, unsigned status, const char *key,
		  const char *value)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};

	json_open_object(&out, NULL);
	json_put_string(&out, key, value);
	json_close_object(&out);
	reply_json(exchange, status, &out);
}

void reply_invalid(struct api *api, struct http_exchange *exchange, unsigned status,
		   const char *cause)
{
	api->queue->metrics.refused[REFUSED_INVALID]++;
	reply_member(exchange, status, "error", cause);
}

void reply_refusal(struct api *api, struct http_exchange *exchange, enum refusal why,
		   uint64_t wait_ns)
{
	AUTO_FREE struct arena arena = {0};

	api->queue->metrics.refused[why]++;
	reply_member(exchange, answers[why].status, "error", answers[why].cause);
	if (why == REFUSED_TOKEN)
		exchange_add_header(exchange, "WWW-Authenticate", "Bearer");
	else
		exchange_add_header(exchange, "Retry-After", reply_retry_after(&arena, wait_ns));
}

const char *reply_refusal_cause(enum refusal why)
{
	return answers[why].cause;
}

const char *reply_retry_after(struct arena *arena, uint64_t wait_ns)
{
	return arena_printf(arena, "%" PRIu64, MAX(howmany(wait_ns, NS_PER_SECOND), 1));
}
