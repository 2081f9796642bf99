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
static void note_wrong_token(struct api *api, struct http_exchange *exchange, bool missing)
{
	const struct sockaddr *address = exchange_address(exchange);

	log_wrong_token(api, address, missing);
	if (bucket_take(address_bucket(&api->wrong_tokens, address), &prompt_refusals, clock_now()))
		exchange_delay(exchange);
}

/* The address pays first, so that its rate also bounds the guessing of tokens. */
static bool admits(struct api *api, struct http_exchange *exchange, struct caller caller,
		   enum refusal *why, uint64_t *wait_ns)
{
	const struct rate *rate = &api->queue->config->ip_rate;

	*wait_ns =
		rate->count
			? bucket_take(address_bucket(&api->addresses, exchange_address(exchange)),
				      rate, clock_now())
			: 0;
	*why = *wait_ns	       ? REFUSED_ADDRESS_RATE
	       : caller.client ? REFUSED_CONNECTIONS
			       : REFUSED_TOKEN;
	if (*why == REFUSED_TOKEN)
		note_wrong_token(api, exchange, !caller.has_token);
	return *why == REFUSED_CONNECTIONS && exchange_claim(exchange, caller.client->name);
}

struct client *admission_check(struct api *api, struct http_exchange *exchange)
{
	const char *header = exchange_header(exchange, "Authorization");
	const struct caller caller = {clients_authenticate(api->clients, header), header};
	enum refusal why;
	uint64_t wait_ns;

	if (admits(api, exchange, caller, &why, &wait_ns))
		return caller.client;
	reply_refusal(api, exchange, why, wait_ns);
	return NULL;
}

int admission_refuse(struct api *api, struct dialogue *dialogue, enum refusal why, uint64_t wait_ns,
		     struct error *err)
{
	api->queue->metrics.refused[why]++;
	if (why == REFUSED_TOKEN)
		return fail_code(err, ADMISSION_TOKEN, "the token is missing or wrong");
	dialogue_add_header(dialogue, "Retry-After", reply_retry_after(dialogue->arena, wait_ns));
	return fail_code(err, wait_ns ? ADMISSION_RATE : ADMISSION_BUSY, "%s",
			 reply_refusal_cause(why));
}

/* A handler can outlast its connection, as when it waits for a lock, so they are counted too. */
int admission_admit(struct api *api, struct dialogue *dialogue, struct caller caller,
		    struct error *err)
{
	enum refusal why;
	uint64_t wait_ns;
	size_t *tally;

	if (!admits(api, dialogue->exchange, caller, &why, &wait_ns))
		return admission_refuse(api, dialogue, why, wait_ns, err);
	tally = &clients_named(api->clients, caller.client->name)->dialogues;
	if (*tally >= api->queue->config->connections)
		return admission_refuse(api, dialogue, REFUSED_CONNECTIONS, 0, err);
	dialogue->tally = tally;
	++*tally;
	return 0;
}

void admission_leave(struct dialogue *dialogue)
{
	if (dialogue->tally)
		--*dialogue->tally;
}
