#include "serve/ports/ports.h"

#include <strings.h>

#include "base/fd.h"
#include "serve/core/commands.h"
#include "serve/e2b/calls.h"
#include "serve/ports/forwarding.h"

#define TOKEN_HEADER "E2B-Traffic-Access-Token"

bool ports_claims(const struct http_exchange *exchange)
{
	struct e2b_address address;

	return e2b_address_of(exchange, &address) && address.port != E2B_ENVD_PORT &&
	       address.port != E2B_INTERPRETER_PORT;
}

static int admit(struct e2b_call *call, const char *id, struct error *err)
{
	AUTO_RELEASE struct tenancy *tenancy = core_find(call->api->core, NULL, id, err);
	bool entitled;

	if (!tenancy)
		return -1;
	entitled = tenancy->terms.public_ports ||
		   secret_matches(tenancy->terms.port_token,
				  dialogue_header(call->dialogue, TOKEN_HEADER));
	return e2b_admit_to(call, entitled ? tenancy : NULL, err);
}

/* The workload must not learn the workspace's tokens. Any other credential is for its server. */
static struct pairs headers_for_server(const struct e2b_call *call)
{
	struct pairs headers = {0};

	FOR_EACH(header, &call->dialogue->headers)
		if (strncasecmp(header->key, "E2B-", strlen("E2B-")) != 0 &&
		    !secret_matches(call->tenancy->terms.token, header->value))
			*list_add(call->dialogue->arena, &headers) = *header;
	return headers;
}

static int pass_on(struct e2b_call *call, uint16_t port, struct error *err)
{
	const struct pairs headers = headers_for_server(call);
	AUTO_LINK struct link use = {0};
	AUTO_CLOSE int server = tenancy_dial(call->tenancy, port, &use, err);

	if (server < 0 && err->code == ECONNREFUSED)
		return fail_code(err, EPROTO, "nothing listens on port %u of the workspace", port);
	return server < 0 ? -1 : forwarding_run(call->dialogue, &headers, server, err);
}

static void answer_error(struct e2b_call *call, const struct error *err)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};

	if (err->code != EPROTO) {
		e2b_answer_guest_error(call, err);
		return;
	}
	e2b_put_error(&json, NULL, 502, err->text);
	e2b_answer_json(call, 502, &json);
}

void ports_serve(struct api *api, struct dialogue *dialogue)
{
	struct e2b_call call = {api, dialogue};
	struct e2b_address address;
	struct error err;

	e2b_address_of(dialogue->exchange, &address);
	/* A cache in front of the service must not take one workspace's answer for another's. */
	dialogue_add_header(dialogue, "Vary", "E2b-Sandbox-Id, E2b-Sandbox-Port, " TOKEN_HEADER);
	if ((admit(&call, address.id, &err) < 0 || pass_on(&call, address.port, &err) < 0) &&
	    !dialogue_has_answered(dialogue))
		answer_error(&call, &err);
	tenancy_release(&call.tenancy);
}
