#include "serve/http/bodies.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/number.h"
#include "serve/http/exchange_state.h"

#define LEAST_BODY_MEMORY (8 * MIB)

/* Each connection may hold this much without a turn, so small jobs never wait behind large ones. */
#define SMALL_BODY_BYTES (16 * KIB)

void exchange_keep_body(struct http_exchange *exchange)
{
	uint64_t limit = exchange->http->config->max_body;
	const char *declared = NULL;
	uint64_t most = limit;

	if (mhd.MHD_lookup_connection_value(exchange->connection->handle, MHD_HEADER_KIND,
					    "Transfer-Encoding") == NULL)
		declared = mhd.MHD_lookup_connection_value(exchange->connection->handle,
							   MHD_HEADER_KIND, "Content-Length");
	if (declared)
		parse_u64(declared, &most);
	exchange->body.too_large = most > limit;
	exchange->body.kept = most <= limit;
	exchange->body.most = MIN(most, limit);
}

const char *exchange_body(const struct http_exchange *exchange, size_t *size)
{
	*size = exchange->body.size;
	return exchange->body.too_large ? NULL : exchange->body.data ?: "";
}

void body_drop(struct http_exchange *exchange)
{
	exchange->http->body_memory -= exchange->body.granted;
	free(exchange->body.data);
	memset(&exchange->body, 0, sizeof(exchange->body));
}

void body_hand_over(struct http_exchange *exchange)
{
	size_t granted = exchange->body.granted;

	body_drop(exchange);
	exchange->body.handed_over = granted;
}

/* A body gets all that it can need at once, or several could each hold a part and wait for ever. */
bool body_take(struct http_exchange *exchange, const char *data, size_t size)
{
	size_t total = exchange->body.size + size;

	if (!exchange->body.kept)
		return true;
	if (total > exchange->body.most) {
		body_drop(exchange);
		exchange->body.too_large = true;
		return true;
	}
	if (total > SMALL_BODY_BYTES && !exchange->body.granted)
		return false;
	exchange->body.data =
		allocated(realloc(exchange->body.data, exchange->body.granted ?: total));
	memcpy(exchange->body.data + exchange->body.size, data, size);
	exchange->body.size = total;
	return true;
}

static size_t granted_to(const struct http *http, const void *owner)
{
	size_t sum = 0;

	FOR_EACH_CONNECTION(connection, http)
	if (connection->exchange && connection->exchange->owner == owner)
		sum += connection->exchange->body.granted + connection->exchange->body.handed_over;
	return sum;
}

/* The turn goes to the owner that holds least, and among its bodies to the one that came first. */
struct http_exchange *body_next_turn(struct http *http)
{
	size_t budget = MAX(LEAST_BODY_MEMORY, 2 * http->config->max_body);
	struct http_exchange *best = NULL;
	const void *counted = NULL;
	size_t best_holds = 0;
	size_t holds = 0;

	FOR_EACH_CONNECTION(connection, http)
	{
		struct http_exchange *exchange = connection->exchange;

		if (!exchange || exchange->suspension != SUSPENDED_FOR_MEMORY)
			continue;
		if (exchange->owner != counted)
			holds = granted_to(http, exchange->owner);
		counted = exchange->owner;
		if (holds + exchange->body.most > budget / 2)
			continue;
		if (!best || holds < best_holds ||
		    (holds == best_holds && exchange->suspended_at < best->suspended_at)) {
			best = exchange;
			best_holds = holds;
		}
	}
	if (!best || http->body_memory + best->body.most > budget)
		return NULL;
	best->body.granted = best->body.most;
	http->body_memory += best->body.most;
	return best;
}
