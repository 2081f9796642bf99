#include "proxy/outward.h"

#include <ctype.h>

#include "base/socket.h"
#include "proxy/dial.h"
#include "proxy/http_head.h"
#include "proxy/pump.h"
#include "proxy/server_name.h"
#include "proxy/socks.h"
#include "proxy/tcp.h"

#define REQUEST_PATIENCE (30 * NS_PER_SECOND)
#define PARTING_PATIENCE NS_PER_SECOND

/* A call while its request is read. */
struct dialogue {
	struct proxy_call *call;
	struct flow forth, back;
	uint64_t deadline;
	bool speaks_socks;
};

/* How an error is told. Many programs show the status line alone, so that names us. */
static const struct answer {
	int code;
	enum socks_reply socks;
	const char *status;
} answers[] = {
	{EPERM, SOCKS_NOT_ALLOWED, "403 Host not allowed by redoubt"},
	{EINVAL, SOCKS_FAILED, "400 Bad request to redoubt's proxy"},
	{EMSGSIZE, SOCKS_FAILED, "431 Request too large for redoubt's proxy"},
	{ENOTSUP, SOCKS_NO_SUCH_COMMAND, "501 Not supported by redoubt's proxy"},
	{EBUSY, SOCKS_FAILED, "503 Too many connections to redoubt's proxy"},
	{ETIMEDOUT, SOCKS_HOST_UNREACHABLE, "504 No answer to redoubt's proxy"},
	{ECONNREFUSED, SOCKS_CONNECTION_REFUSED, "502 The host refused redoubt's proxy"},
	{ENETUNREACH, SOCKS_NETWORK_UNREACHABLE, "502 No route from redoubt's proxy"},
	{0, SOCKS_HOST_UNREACHABLE, "502 Host not reached by redoubt's proxy"},
};

static const struct answer *answer_to(int code)
{
	const struct answer *answer = answers;

	while (answer->code && answer->code != code)
		answer++;
	return answer;
}

static void send_socks_reply(int caller, enum socks_reply reply)
{
	const uint8_t message[10] = {SOCKS_VERSION, reply, 0, SOCKS_IPV4};

	socket_send(caller, message, sizeof(message), -1);
}

static void send_http_error(int caller, const struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *body = arena_printf(&arena, "redoubt: %s\n", err->text);
	const char *message = arena_printf(&arena,
					   "HTTP/1.1 %s\r\nContent-Type: text/plain\r\n"
					   "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
					   answer_to(err->code)->status, strlen(body), body);

	socket_send(caller, message, strlen(message), -1);
}

void outward_turn_away(int caller)
{
	struct error err;

	error_set(&err, EBUSY, "at most %d connections can be open at once", CALLS_MAX);
	send_http_error(caller, &err);
}

static int read_more(struct dialogue *dialogue, struct error *err)
{
	struct pollfd input = {.fd = dialogue->call->caller, .events = POLLIN};
	ssize_t got;

	switchboard_pace(dialogue->call->board);
	if (clock_now() > dialogue->deadline || poll_until(&input, 1, dialogue->deadline) <= 0)
		return fail(err, "the request did not come in time");
	got = tcp_receive(input.fd, &dialogue->forth.bytes, FLOW_BYTES);
	if (got < 0 && errno != EAGAIN)
		return fail_errno(err, "read the request");
	return got ? 0 : fail(err, "the request ends too early");
}

/* Closing on a client that is still sending would reset it before it has read why. */
static void refuse_call(struct dialogue *dialogue, struct error *err)
{
	if (dialogue->speaks_socks)
		send_socks_reply(dialogue->call->caller, answer_to(err->code)->socks);
	else
		send_http_error(dialogue->call->caller, err);
	shutdown(dialogue->call->caller, SHUT_WR);
	dialogue->deadline = deadline_after(PARTING_PATIENCE);
	do
		dialogue->forth.bytes.length = 0;
	while (read_more(dialogue, err) == 0);
}

static const uint8_t *unread(const struct flow *flow)
{
	return (const uint8_t *)flow->bytes.data;
}

static enum screening screen_server_name(struct proxy_call *call, struct flow *flow)
{
	static const uint8_t access_denied_alert[] = {21, 3, 3, 0, 2, 2, 49};
	const char *allowed = call->destination.target.name;
	const char *named = allowed;
	const enum greeting greeting =
		server_name_find(&call->arena, unread(flow), flow->bytes.length, &named);

	if (greeting == GREETING_INCOMPLETE)
		return SCREEN_MORE;
	if (greeting != GREETING_NAMELESS && text_equal(named, allowed))
		return SCREEN_PASS;
	switchboard_deny(call->board, named);
	socket_send(call->caller, access_denied_alert, sizeof(access_denied_alert), -1);
	return SCREEN_REFUSE;
}

/* Without this a client would send its next request here too, whatever host that is for. */
static enum screening screen_response(struct proxy_call *call, struct flow *flow)
{
	for (;;) {
		const char *head = flow->bytes.data + flow->cleared;
		const size_t size = flow->bytes.length - flow->cleared;
		const size_t length = http_head_length(head, size);
		const unsigned status = http_response_status(head, length);
		struct text rewritten = {.arena = &call->arena};

		if (!length)
			return SCREEN_MORE;
		if (status < 100 || status == 101)
			return SCREEN_PASS;
		if (status < 200) {
			flow->cleared += length;
			continue;
		}
		http_add_closing_head(&rewritten, head, length);
		text_add_bytes(&rewritten, head + length, size - length);
		flow->bytes.length = flow->cleared;
		text_add_bytes(&flow->bytes, rewritten.data, rewritten.length);
		return SCREEN_PASS;
	}
}

/* An address that is allowed is so with every name that it serves. */
static int open_tunnel(struct dialogue *dialogue, const struct host_rule *target, struct error *err)
{
	static const char established[] = "HTTP/1.1 200 Connection established\r\n\r\n";

	if (dial_target(dialogue->call, target, err) < 0)
		return -1;
	if (dialogue->speaks_socks)
		send_socks_reply(dialogue->call->caller, SOCKS_SUCCEEDED);
	else
		socket_send(dialogue->call->caller, established, strlen(established), -1);
	dialogue->forth.screen = target->name ? screen_server_name : NULL;
	return 0;
}

static int open_plain_request(struct dialogue *dialogue, struct http_errand *errand,
			      struct error *err)
{
	struct flow *forth = &dialogue->forth;

	if (errand->kind == ERRAND_HTTPS) {
		if (switchboard_check_target(dialogue->call, &errand->target, err) < 0)
			return -1;
		return fail_code(err, ENOTSUP, "a client must use CONNECT for an https:// URL");
	}
	if (dial_target(dialogue->call, &errand->target, err) < 0)
		return -1;
	forth->cleared = errand->head.length;
	forth->quota =
		errand->body_length == BODY_UNTIL_CLOSE ? FLOW_UNLIMITED : errand->body_length;
	text_add_bytes(&errand->head, forth->bytes.data, forth->bytes.length);
	forth->bytes.length = 0;
	text_add_bytes(&forth->bytes, errand->head.data, errand->head.length);
	dialogue->back.screen = screen_response;
	return 0;
}

static int converse_in_http(struct dialogue *dialogue, struct error *err)
{
	const struct text *bytes = &dialogue->forth.bytes;
	struct http_errand errand;
	size_t length;

	if (!isalpha((unsigned char)bytes->data[0]))
		return fail(err, "this proxy speaks HTTP/1 and SOCKS5");
	while (!(length = http_head_length(bytes->data, bytes->length)))
		if (read_more(dialogue, err) < 0)
			return -1;
	if (http_parse_errand(&dialogue->call->arena, bytes->data, length, &errand, err) < 0)
		return -1;
	flow_consume(&dialogue->forth, length);
	return errand.kind == ERRAND_TUNNEL ? open_tunnel(dialogue, &errand.target, err)
					    : open_plain_request(dialogue, &errand, err);
}

static int converse_in_socks(struct dialogue *dialogue, struct error *err)
{
	struct flow *forth = &dialogue->forth;
	uint8_t choice[] = {SOCKS_VERSION, SOCKS_NO_AUTHENTICATION};
	struct host_rule target;
	ssize_t length;

	dialogue->speaks_socks = true;
	while (!(length = socks_parse_greeting(unread(forth), forth->bytes.length)))
		if (read_more(dialogue, err) < 0)
			return -1;
	if (length < 0)
		choice[1] = SOCKS_NO_COMMON_METHOD;
	if (socket_send(dialogue->call->caller, choice, sizeof(choice), -1) < 0 || length < 0)
		return fail(err, "there is no method in common");
	flow_consume(forth, (size_t)length);
	while (!(length = socks_parse_request(&dialogue->call->arena, unread(forth),
					      forth->bytes.length, &target, err)))
		if (read_more(dialogue, err) < 0)
			return -1;
	if (length < 0)
		return -1;
	flow_consume(forth, (size_t)length);
	return open_tunnel(dialogue, &target, err);
}

static int converse(struct dialogue *dialogue, struct error *err)
{
	while (!dialogue->forth.bytes.length)
		if (read_more(dialogue, err) < 0)
			return -1;
	return unread(&dialogue->forth)[0] == SOCKS_VERSION ? converse_in_socks(dialogue, err)
							    : converse_in_http(dialogue, err);
}

void outward_handle(struct proxy_call *call)
{
	struct dialogue dialogue = {call, flow_open(&call->arena), flow_open(&call->arena),
				    deadline_after(REQUEST_PATIENCE)};
	struct error err;

	if (converse(&dialogue, &err) < 0)
		refuse_call(&dialogue, &err);
	else
		pump_run(call, &dialogue.forth, &dialogue.back);
}
