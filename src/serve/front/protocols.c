#include "serve/front/protocols.h"

#include "serve/api/admission.h"
#include "serve/api/routes.h"
#include "serve/e2b/control.h"
#include "serve/e2b/envd.h"
#include "serve/e2b/run_code.h"
#include "serve/mcp/endpoint.h"
#include "serve/ports/ports.h"

/* The first that claims a request serves it, in a dialogue. The rest are for api/routes.c. */
static const struct protocol {
	bool (*claims)(const struct http_exchange *exchange);
	void (*serve)(struct api *api, struct dialogue *dialogue);
	bool reads_no_parameters;
} protocols[] = {
	{ports_claims, ports_serve, .reads_no_parameters = true},
	{run_code_claims, run_code_serve},
	{mcp_claims, mcp_serve},
	{envd_claims, envd_serve},
	{control_claims, control_serve},
};

struct claim {
	const struct protocol *protocol;
	struct api *api;
};

static void converse(void *context, struct dialogue *dialogue)
{
	static char refusal[] = "a parameter holds a NUL\n";
	const struct claim claim = *(const struct claim *)context;

	if (dialogue->has_nul && !claim.protocol->reads_no_parameters)
		dialogue_answer(dialogue, 400, "text/plain",
				&(struct text){.data = refusal, .length = strlen(refusal)});
	else
		claim.protocol->serve(claim.api, dialogue);
	admission_leave(dialogue);
}

static void begin(void *context, struct http_exchange *exchange, void *state)
{
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (protocols[i].claims(exchange)) {
			dialogue_start(exchange, converse, &(struct claim){&protocols[i], context});
			return;
		}
	routes_handlers(context).begin(context, exchange, state);
}

struct http_handlers protocols_handlers(struct api *api)
{
	struct http_handlers handlers = routes_handlers(api);

	handlers.begin = begin;
	return handlers;
}
