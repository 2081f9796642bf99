#include "serve/api/admission.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "serve/api/replies.h"

/* An address hears of this many wrong tokens at once, and of further ones only after a delay. */
static const struct rate prompt_refusals = {5, 60 * NS_PER_SECOND};

/* Strangers must not be able to fill the log. */
static const struct rate logged_refusals = {20, 60 * NS_PER_SECOND};

static void log_wrong_token(struct api *api, const struct sockaddr *address, bool missing)
{
	AUTO_FREE struct arena arena = {0};
	uint64_t unlogged = api->wrong_tokens_unlogged++;

	if (bucket_take(&api->wrong_token_lines, &logged_refusals, clock_now()))
		return;
	api->wrong_tokens_unlogged = 0;
	log_warning("%s token from %s%s", missing ? "no" : "wrong", address_name(&arena, address),
		    unlogged ? arena_printf(&arena, ", after %" PRIu64 " that were not logged",
					    unlogged)
			     : "");
}

/* A right token is never slowed, or one client behind a proxy could hold up all the others. */
static void refuse_token(struct api *api, struct http_exchange *exchange, bool missing)
{
	const struct sockaddr *address = exchange_address(exchange);

	log_wrong_token(api, address, missing);
	reply_refusal(api, exchange, REFUSED_TOKEN, 0);
	if (bucket_take(address_bucket(&api->wrong_tokens, address), &prompt_refusals, clock_now()))
		exchange_delay(exchange);
}

/* The address pays first, so that its rate also bounds the guessing of tokens. */
struct client *admission_check(struct api *api, struct http_exchange *exchange)
{
	const char *header = exchange_header(exchange, "Authorization");
	const struct rate *rate = &api->queue->config->ip_rate;
	struct client *client;
	uint64_t wait_ns = 0;

	if (rate->count)
		wait_ns = bucket_take(address_bucket(&api->addresses, exchange_address(exchange)),
				      rate, clock_now());
	if (wait_ns) {
		reply_refusal(api, exchange, REFUSED_ADDRESS_RATE, wait_ns);
		return NULL;
	}
	client = clients_authenticate(api->clients, header);
	if (!client)
		refuse_token(api, exchange, !header);
	else if (!exchange_claim(exchange, client->name))
		reply_refusal(api, exchange, REFUSED_CONNECTIONS, 0);
	else
		return client;
	return NULL;
}
