#include "serve/mcp/endpoint.h"

#include <strings.h>

#include "serve/api/admission.h"
#include "serve/mcp/methods.h"
#include "serve/mcp/running.h"

bool mcp_claims(const struct http_exchange *exchange)
{
	return text_equal(exchange_path(exchange), "/mcp") ||
	       text_equal(exchange_path(exchange), "/mcp/");
}

/* Whether `origin` is that of the URL, which may go on with a path. */
static bool is_origin_of(const char *origin, const char *url)
{
	const char *authority = strstr(url, "://");
	const size_t length =
		authority ? (size_t)(authority - url) + 3 + strcspn(authority + 3, "/") : 0;

	return length && strlen(origin) == length && strncasecmp(origin, url, length) == 0;
}

static bool is_loopback_origin(const char *origin)
{
	static const char *const hosts[] = {"localhost", "127.0.0.1", "[::1]"};
	const char *host = text_after(origin, "http://") ?: text_after(origin, "https://");

	for (size_t i = 0; host && i < ARRAY_SIZE(hosts); i++) {
		const char *port = text_after(host, hosts[i]);

		if (port && (!*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")])))
			return true;
	}
	return false;
}

/* The request's Host proves nothing: a page whose name was rebound to us has it as its origin. */
static bool is_welcome(const struct api *api, const struct dialogue *dialogue)
{
	const char *origin = dialogue_header(dialogue, "Origin");

	return !origin || is_loopback_origin(origin) ||
	       is_origin_of(origin, api->core->config->url);
}

static void answer(struct dialogue *dialogue, unsigned status, struct text message)
{
	text_add(&message, "\n");
	dialogue_answer(dialogue, status, "application/json", &message);
}

/* For an error of HTTP's, before any message is read. */
static void refuse(struct dialogue *dialogue, unsigned status, const char *why)
{
	struct error err;

	error_set(&err, JSONRPC_INVALID_REQUEST, "%s", why);
	answer(dialogue, status,
	       jsonrpc_failure(dialogue->arena, &(struct jsonrpc_request){0}, &err));
}

/* Returns its client, or NULL once the request has been refused. */
static struct client *admit(struct api *api, struct dialogue *dialogue)
{
	const char *header = dialogue_header(dialogue, "Authorization");
	const struct caller caller = {clients_authenticate(api->clients, header), header};
	struct error err;

	if (!is_welcome(api, dialogue)) {
		refuse(dialogue, 403, "requests from this Origin are not allowed");
	} else if (admission_admit(api, dialogue, caller, &err) < 0 || !caller.client) {
		if (err.code == ADMISSION_TOKEN)
			dialogue_add_header(dialogue, "WWW-Authenticate", "Bearer");
		refuse(dialogue,
		       err.code == ADMISSION_TOKEN  ? 401
		       : err.code == ADMISSION_RATE ? 429
						    : 503,
		       err.text);
	} else if (!text_equal(dialogue->method, "POST")) {
		dialogue_add_header(dialogue, "Allow", "POST");
		refuse(dialogue, 405, "this endpoint takes only POST");
	} else {
		return caller.client;
	}
	return NULL;
}

/* Before 2026-07-28, a client takes a 404 for the end of its session. */
static unsigned status_of(const struct jsonrpc_request *request, const struct error *err)
{
	if (err->code == JSONRPC_METHOD_NOT_FOUND)
		return request->version ? 404 : 200;
	return err->code == JSONRPC_INTERNAL_ERROR ? 503 : 400;
}

static int serve_request(struct dialogue *dialogue, struct tool_caller *caller,
			 struct jsonrpc_request *request, struct error *err)
{
	const struct jsonrpc_headers headers = {dialogue_header(dialogue, "MCP-Protocol-Version"),
						dialogue_header(dialogue, "Mcp-Method"),
						dialogue_header(dialogue, "Mcp-Name")};
	struct text response;

	if (jsonrpc_check(request, &headers, err) < 0)
		return -1;
	if (allowance_charge(caller->allowance, &caller->charge, request->weight, err) < 0) {
		err->code = JSONRPC_INTERNAL_ERROR;
		return -1;
	}
	if (text_equal(request->method, "tools/call")) {
		running_serve(dialogue, caller, request);
		return 0;
	}
	if (methods_answer(dialogue->arena, request, &response, err) < 0)
		return -1;
	/* Nothing is stored for a session. Its id only says whose call a cancellation means. */
	if (text_equal(request->method, "initialize"))
		dialogue_add_header(dialogue, "Mcp-Session-Id", core_new_secret(dialogue->arena));
	answer(dialogue, 200, response);
	return 0;
}

void mcp_serve(struct api *api, struct dialogue *dialogue)
{
	AUTO_FREE struct arena arena = {0};
	struct client *client = admit(api, dialogue);
	struct tool_caller caller = {api->core,
				     .template = dialogue_parameter(dialogue, "template")};
	struct text body = {.arena = &arena};
	struct jsonrpc_request request;
	struct error err;

	if (!client)
		return;
	caller.allowance = allowance_of(client->name);
	caller.bucket = &client->bucket;
	if (dialogue_read_body(dialogue, &body, &err) < 0) {
		refuse(dialogue, 413, err.text);
	} else if (jsonrpc_parse(&arena, text_string(&body), body.length, &request, &err) < 0 ||
		   (request.id && serve_request(dialogue, &caller, &request, &err) < 0)) {
		answer(dialogue, status_of(&request, &err),
		       jsonrpc_failure(&arena, &request, &err));
	} else if (!request.id) {
		running_cancel(dialogue, caller.allowance, jsonrpc_cancelled_id(&arena, &request));
		dialogue_answer(dialogue, 202, NULL, NULL);
	}
	allowance_refund(caller.allowance, &caller.charge);
}
