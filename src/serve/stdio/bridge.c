#include "serve/stdio/bridge.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/socket.h"
#include "serve/common/base64.h"
#include "serve/mcp/jsonrpc.h"
#include "serve/mcp/outline.h"
#include "serve/stdio/own_service.h"

#define CROSSINGS_MAX 64
#define READ_BYTES ((size_t)64 * 1024)

/* A request that waits for its answer. Closing its connection cancels it. */
struct crossing {
	int connection; /* -1 for a free one */
	struct arena arena;
	struct jsonrpc_request request;
	const char *id;
	struct text answer; /* what is not passed on yet */
	bool answered;
};

struct bridge {
	struct own_service service;
	const char *target; /* of each request */
	struct crossing crossings[CROSSINGS_MAX];
	struct text line;	/* as far as it has come */
	struct outline outline; /* of the whole line */
	bool overlong;
	bool input_ended, output_ended;
};

static void crossing_close(struct crossing *crossing)
{
	fd_close(&crossing->connection);
	arena_free(&crossing->arena);
}

static void say(struct bridge *bridge, const char *message, size_t size)
{
	if (fd_write_all(STDOUT_FILENO, message, size) < 0 ||
	    fd_write_all(STDOUT_FILENO, "\n", 1) < 0)
		bridge->output_ended = true;
}

/* Any error that is not the protocol's own is an internal one. */
static void say_failure(struct bridge *bridge, const struct jsonrpc_request *request,
			struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text message;

	if (err->code >= 0)
		err->code = JSONRPC_INTERNAL_ERROR;
	message = jsonrpc_failure(&arena, request, err);
	say(bridge, message.data, message.length);
}

/* HTTP/1.0, so that the answer is not chunked, and ends with its connection. */
static struct text make_head(struct arena *arena, const struct bridge *bridge,
			     const struct jsonrpc_request *request)
{
	struct text head = {.arena = arena};

	text_printf(&head,
		    "POST %s HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json\r\n"
		    "Accept: application/json, text/event-stream\r\n"
		    "Content-Length: %zu\r\nMcp-Method: %.100s\r\n",
		    bridge->target, bridge->line.length, text_printable(arena, request->method));
	if (request->version)
		text_printf(&head, "MCP-Protocol-Version: %.100s\r\n",
			    text_printable(arena, request->version));
	if (request->name) {
		text_add(&head, "Mcp-Name: =?base64?");
		base64_encode(&head, request->name, strlen(request->name));
		text_add(&head, "?=\r\n");
	}
	text_add(&head, "\r\n");
	return head;
}

/* A service that refuses the body stops reading it, and its answer says why. */
static int send_request(struct bridge *bridge, struct arena *arena,
			const struct jsonrpc_request *request, struct error *err)
{
	const struct text head = make_head(arena, bridge, request);
	struct crossing *crossing = bridge->crossings;

	while (crossing->connection >= 0)
		if (++crossing == bridge->crossings + CROSSINGS_MAX)
			return fail_code(err, EBUSY, "%d requests are running already",
					 CROSSINGS_MAX);
	crossing->connection = own_service_connect(&bridge->service, err);
	if (crossing->connection < 0)
		return -1;
	if (socket_send(crossing->connection, head.data, head.length, -1) == 0)
		socket_send(crossing->connection, bridge->line.data, bridge->line.length, -1);
	*crossing = (struct crossing){.connection = crossing->connection,
				      .request = *request,
				      .id = jsonrpc_id_text(arena, request->id),
				      .answer.arena = &crossing->arena};
	crossing->arena = *arena;
	*arena = (struct arena){0};
	return 0;
}

static void cancel(struct bridge *bridge, const char *id)
{
	for (size_t i = 0; id && i < CROSSINGS_MAX; i++)
		if (bridge->crossings[i].connection >= 0 && text_equal(bridge->crossings[i].id, id))
			crossing_close(&bridge->crossings[i]);
}

/* A client goes on waiting after an error that lacks its request's id. */
static void refuse_line(struct bridge *bridge, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct jsonrpc_request request;
	struct error ignored;

	jsonrpc_parse(&arena, bridge->outline.bytes, bridge->outline.length, &request, &ignored);
	say_failure(bridge, &request, err);
}

static void take_line(struct bridge *bridge)
{
	AUTO_FREE struct arena arena = {0};
	const char *line = text_string(&bridge->line);
	struct jsonrpc_request request;
	struct error err;

	if (bridge->overlong) {
		error_set(&err, JSONRPC_INVALID_REQUEST, "a message may have at most %zu bytes",
			  JSON_MAX_BYTES);
		refuse_line(bridge, &err);
	} else if (strspn(line, " \t\r") < bridge->line.length) {
		if (jsonrpc_parse(&arena, line, bridge->line.length, &request, &err) < 0)
			refuse_line(bridge, &err);
		else if (request.id && send_request(bridge, &arena, &request, &err) < 0)
			say_failure(bridge, &request, &err);
		else
			cancel(bridge, jsonrpc_cancelled_id(&arena, &request));
	}
	bridge->line.length = 0;
	bridge->outline = (struct outline){0};
	bridge->overlong = false;
}

static void read_input(struct bridge *bridge)
{
	char buffer[READ_BYTES];
	const ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer, sizeof(buffer)));

	if (got < 0 && errno == EAGAIN)
		return;
	bridge->input_ended = got <= 0;
	if (bridge->input_ended)
		take_line(bridge);
	for (ssize_t at = 0; at < got;) {
		const char *end = memchr(buffer + at, '\n', (size_t)(got - at));
		const size_t size = (size_t)((end ? end : buffer + got) - (buffer + at));

		outline_add(&bridge->outline, buffer + at, size);
		bridge->overlong |= bridge->line.length + size > JSON_MAX_BYTES;
		if (!bridge->overlong)
			text_add_bytes(&bridge->line, buffer + at, size);
		if (end)
			take_line(bridge);
		at += (ssize_t)size + 1;
	}
}

/* A refusal that came before the request was read has no id, and is given the request's. */
static void pass_message(struct bridge *bridge, struct crossing *crossing, const char *data,
			 size_t size)
{
	AUTO_FREE struct arena arena = {0};
	struct json *message;
	struct error err;

	if (json_parse_own(&arena, data, size, &message, &err) < 0)
		return;
	crossing->answered = !json_member(message, "method");
	if (!crossing->answered || json_member(message, "id")) {
		say(bridge, data, size);
		return;
	}
	error_set(&err, JSONRPC_INTERNAL_ERROR, "%s",
		  jsonrpc_string(json_member(message, "error"), "message")
			  ?: "the service refused it");
	say_failure(bridge, &crossing->request, &err);
}

/* Each message is one line, bare or as an event. No line of HTTP's head looks like either. */
static void pass_lines(struct bridge *bridge, struct crossing *crossing)
{
	struct text *answer = &crossing->answer;
	const char *line = answer->data;

	for (const char *end; !crossing->answered && (end = strchr(line, '\n')); line = end + 1) {
		const char *message = text_after(line, "data: ") ?: line;

		if (*message == '{')
			pass_message(bridge, crossing, message, (size_t)(end - message));
	}
	answer->length -= (size_t)(line - answer->data);
	memmove(answer->data, line, answer->length + 1);
}

static void read_answer(struct bridge *bridge, struct crossing *crossing)
{
	char buffer[READ_BYTES];
	const ssize_t got = TEMP_FAILURE_RETRY(read(crossing->connection, buffer, sizeof(buffer)));
	struct error err;

	if (got > 0) {
		text_add_bytes(&crossing->answer, buffer, (size_t)got);
		if (memchr(buffer, '\n', (size_t)got))
			pass_lines(bridge, crossing);
	} else {
		error_set(&err, JSONRPC_INTERNAL_ERROR, "the service ended without an answer");
		say_failure(bridge, &crossing->request, &err);
	}
	if (got <= 0 || crossing->answered)
		crossing_close(crossing);
}

/* Returns false when there is no more to do. */
static bool take_turn(struct bridge *bridge)
{
	enum { INPUT = CROSSINGS_MAX, OUTPUT };
	struct pollfd events[OUTPUT + 1] = {
		[INPUT] = {.fd = bridge->input_ended ? -1 : STDIN_FILENO, .events = POLLIN},
		[OUTPUT] = {.fd = STDOUT_FILENO}};
	bool waits = !bridge->input_ended;

	for (size_t i = 0; i < CROSSINGS_MAX; i++) {
		events[i] =
			(struct pollfd){.fd = bridge->crossings[i].connection, .events = POLLIN};
		waits |= events[i].fd >= 0;
	}
	if (!waits || poll_until(events, ARRAY_SIZE(events), NO_DEADLINE) < 0)
		return false;
	for (size_t i = 0; i < CROSSINGS_MAX; i++)
		if (events[i].revents)
			read_answer(bridge, &bridge->crossings[i]);
	if (events[INPUT].revents)
		read_input(bridge);
	return !events[OUTPUT].revents && !bridge->output_ended;
}

static const char *make_target(struct arena *arena, const char *template)
{
	struct text target = {.arena = arena};

	text_add(&target, template ? "/mcp?template=" : "/mcp");
	for (const char *at = template ?: ""; *at; at++)
		text_printf(&target, "%%%02x", (unsigned char)*at);
	return target.data;
}

int bridge_run(struct arena *arena, const char *template, const char *const *flags,
	       struct error *err)
{
	struct bridge *bridge = arena_new(arena, struct bridge);
	AUTO_CLOSE int trial = -1;

	if (own_service_join(arena, flags, &bridge->service, err) < 0 ||
	    (trial = own_service_connect(&bridge->service, err)) < 0)
		return -1;
	fd_close(&trial);
	bridge->target = make_target(arena, template);
	bridge->line.arena = arena;
	for (size_t i = 0; i < CROSSINGS_MAX; i++)
		bridge->crossings[i].connection = -1;
	while (take_turn(bridge))
		;
	for (size_t i = 0; i < CROSSINGS_MAX; i++)
		crossing_close(&bridge->crossings[i]);
	return 0;
}
