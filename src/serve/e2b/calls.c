#include "serve/e2b/calls.h"

#include <sys/param.h>
#include <time.h>

#include "base/number.h"
#include "serve/api/admission.h"
#include "serve/api/routes.h"
#include "serve/core/files.h"
#include "serve/core/lifecycle.h"

#define WRONG_METHOD EBADRQC
#define NO_SUCH_ROUTE ENOSYS

static const struct outcome {
	int code;
	unsigned status;
	const char *connect_code;
} outcomes[] = {
	{EINVAL, 400, "invalid_argument"},
	{E2BIG, 400, "invalid_argument"},
	{EISDIR, 400, "invalid_argument"},
	{ELOOP, 400, "invalid_argument"},
	{ENAMETOOLONG, 400, "invalid_argument"},
	{ENOTDIR, 400, "invalid_argument"},
	{ENOTEMPTY, 400, "invalid_argument"},
	{ENOTSUP, 400, "invalid_argument"},
	{ADMISSION_TOKEN, 401, "unauthenticated"},
	{UNKNOWN_USER, 401, "unauthenticated"},
	{EACCES, 403, "permission_denied"},
	{EPERM, 403, "permission_denied"},
	{EROFS, 403, "permission_denied"},
	{ENOENT, 404, "not_found"},
	{UNKNOWN_COMMAND, 404, "not_found"},
	{NO_SUCH_ROUTE, 404, "unimplemented"},
	{UNKNOWN_WORKSPACE, 404, "unavailable"},
	{WRONG_METHOD, 405, "unimplemented"},
	{EALREADY, 409, "already_exists"},
	{EEXIST, 409, "already_exists"},
	{PAUSED_WORKSPACE, 409, "unavailable"},
	{EFBIG, 413, "resource_exhausted"},
	{EMEDIUMTYPE, 415, "invalid_argument"},
	{ADMISSION_RATE, 429, "resource_exhausted"},
	{OVER_QUOTA, 429, "resource_exhausted"},
	{E2B_UNIMPLEMENTED, 501, "unimplemented"},
	{ADMISSION_BUSY, 503, "resource_exhausted"},
	{ESHUTDOWN, 503, "aborted"},
	{ETIMEDOUT, 504, "deadline_exceeded"},
	{ENOSPC, 507, "resource_exhausted"},
	{0, 500, "internal"},
};

static const struct outcome *outcome_of(int code)
{
	const struct outcome *outcome = outcomes;

	while (outcome->code && outcome->code != code)
		outcome++;
	return outcome;
}

unsigned e2b_status(int code)
{
	return outcome_of(code)->status;
}

unsigned e2b_guest_status(int code)
{
	return code == UNKNOWN_WORKSPACE || code == PAUSED_WORKSPACE ? 502 : e2b_status(code);
}

const char *e2b_connect_code(int code)
{
	return outcome_of(code)->connect_code;
}

bool e2b_has_path(const struct e2b_interface *interface, const char *path)
{
	AUTO_FREE struct arena arena = {0};
	const char *id;

	for (const struct e2b_route *route = interface->routes; route->path; route++)
		if (route_matches(&arena, route->path, path, &id))
			return true;
	return false;
}

static int follow_route(const struct e2b_interface *interface, struct e2b_call *call,
			struct error *err)
{
	struct dialogue *dialogue = call->dialogue;
	struct strings allowed = {0};

	for (const struct e2b_route *route = interface->routes; route->path; route++) {
		const char *id;

		if (!route_matches(dialogue->arena, route->path, dialogue->path, &id))
			continue;
		if (text_equal(route->method, dialogue->method)) {
			call->id = id;
			return route->step(call, err);
		}
		strings_add(dialogue->arena, &allowed, route->method);
	}
	if (!allowed.count)
		return fail_code(err, NO_SUCH_ROUTE, "this service has no route %.200s",
				 dialogue->path);
	dialogue_add_header(dialogue, "Allow", text_join(dialogue->arena, &allowed, ", "));
	return fail_code(err, WRONG_METHOD, "this route does not take that method");
}

void e2b_dispatch(const struct e2b_interface *interface, struct api *api, struct dialogue *dialogue)
{
	struct e2b_call call = {api, dialogue};
	struct error err;

	if (interface->admit(&call, &err) < 0 || follow_route(interface, &call, &err) < 0) {
		if (dialogue_has_answered(dialogue) && !call.framed)
			dialogue_break(dialogue);
		else
			interface->answer_error(&call, &err);
	}
	tenancy_release(&call.tenancy);
}

static bool set_address(struct e2b_address *address, const char *port, const char *id)
{
	uint32_t number;

	if (!parse_u32(port, &number) || !number || number > UINT16_MAX || !parcel_id_is_valid(id))
		return false;
	address->port = (uint16_t)number;
	memcpy(address->id, id, strlen(id) + 1);
	return true;
}

bool e2b_address_of(const struct http_exchange *exchange, struct e2b_address *address)
{
	AUTO_FREE struct arena arena = {0};
	const char *id = exchange_header(exchange, "E2b-Sandbox-Id");
	const char *host = exchange_header(exchange, "Host") ?: "";
	char *rest = arena_copy(&arena, host, strcspn(host, "."));
	const char *port = strsep(&rest, "-");

	if (id)
		return set_address(address,
				   exchange_header(exchange, "E2b-Sandbox-Port") ?: "49983", id);
	/* An ordinary host's name may begin with digits and a dash too. */
	return rest && strchr(host, '.') && strlen(rest) >= CORE_ID_LETTERS &&
	       set_address(address, port, rest);
}

int e2b_admit_client(struct e2b_call *call, struct error *err)
{
	const char *key = dialogue_header(call->dialogue, "X-API-Key");
	const char *bearer = dialogue_header(call->dialogue, "Authorization");
	const struct clients *clients = call->api->clients;
	const struct caller caller = {key ? clients_of_token(clients, key)
					  : clients_authenticate(clients, bearer),
				      key || bearer};

	if (admission_admit(call->api, call->dialogue, caller, err) < 0)
		return -1;
	call->client = caller.client->name;
	call->bucket = &caller.client->bucket;
	return 0;
}

/* A workspace's tokens stop working when its client is taken out of the tokens file. */
int e2b_admit_to(struct e2b_call *call, struct tenancy *tenancy, struct error *err)
{
	const struct caller caller = {
		tenancy ? clients_named(call->api->clients, tenancy->terms.client) : NULL, true};

	if (admission_admit(call->api, call->dialogue, caller, err) < 0 || !caller.client)
		return -1;
	call->client = caller.client->name;
	call->tenancy = tenancy_hold(tenancy);
	return tenancy_rouse(tenancy, err);
}

int e2b_admit_guest(struct e2b_call *call, struct error *err)
{
	const struct dialogue *dialogue = call->dialogue;
	AUTO_RELEASE struct tenancy *tenancy = NULL;
	struct e2b_address address;
	bool entitled;

	if (!e2b_address_of(dialogue->exchange, &address))
		return fail(err, "the header E2b-Sandbox-Id is missing or invalid");
	tenancy = core_find(call->api->core, NULL, address.id, err);
	if (!tenancy)
		return -1;
	entitled =
		secret_matches(tenancy->terms.token, dialogue_header(dialogue, "X-Access-Token"));
	/* The SDK sends no other token when it manages the contexts of runCode. */
	entitled |= address.port == E2B_INTERPRETER_PORT &&
		    text_after(dialogue->path, "/contexts") &&
		    secret_matches(tenancy->terms.port_token,
				   dialogue_header(dialogue, "E2B-Traffic-Access-Token"));
	return e2b_admit_to(call, entitled ? tenancy : NULL, err);
}

static ssize_t read_piece(void *context, void *buffer, size_t room, struct error *err)
{
	return dialogue_read(context, buffer, room, err);
}

struct source e2b_body_source(struct e2b_call *call)
{
	return (struct source){read_piece, call->dialogue};
}

int e2b_read_body(struct e2b_call *call, struct text *body, struct error *err)
{
	if (dialogue_read_body(call->dialogue, body, err) < 0)
		return -1;
	if (!body->length)
		text_add(body, "{}");
	return 0;
}

int e2b_read_json(struct e2b_call *call, struct arena *arena, const struct json_type *type,
		  void *out, struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct text body = {.arena = &scratch};

	if (e2b_read_body(call, &body, err) < 0)
		return -1;
	return json_decode_text(arena, body.data, body.length, type, out, err);
}

int e2b_answer_json(struct e2b_call *call, unsigned status, const struct json_writer *json)
{
	dialogue_answer(call->dialogue, status, "application/json", &json->text);
	return 0;
}

int e2b_answer_empty(struct e2b_call *call)
{
	dialogue_answer(call->dialogue, 204, NULL, NULL);
	return 0;
}

int e2b_flush_json(struct e2b_call *call, struct json_writer *json, struct error *err)
{
	size_t length = json->text.length;

	if (!dialogue_has_answered(call->dialogue))
		dialogue_begin_answer(call->dialogue, 200, "application/json");
	json->text.length = 0;
	return dialogue_write(call->dialogue, text_string(&json->text), length, err);
}

void e2b_put_error(struct json_writer *json, const char *key, unsigned status, const char *message)
{
	json_open_object(json, key);
	json_put_u64(json, "code", status);
	json_put_string(json, "message", message);
	json_close_object(json);
}

static void answer_error(struct e2b_call *call, unsigned status, const char *message)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};

	e2b_put_error(&json, NULL, status, message);
	e2b_answer_json(call, status, &json);
}

void e2b_answer_client_error(struct e2b_call *call, const struct error *err)
{
	answer_error(call, e2b_status(err->code), err->text);
}

void e2b_answer_guest_error(struct e2b_call *call, const struct error *err)
{
	answer_error(call, e2b_guest_status(err->code), err->text);
}

void e2b_put_time(struct json_writer *json, const char *key, uint64_t ms)
{
	/* RFC 3339 has four digits for the year. */
	time_t seconds = (time_t)MIN(ms / 1000, 253402300799);
	char text[40];
	struct tm utc;
	size_t length = strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &utc));

	(void)snprintf(text + length, sizeof(text) - length, ".%03uZ", (unsigned)(ms % 1000));
	json_put_string(json, key, text);
}
