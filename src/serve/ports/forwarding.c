#include "serve/ports/forwarding.h"

#include <sys/param.h>
#include <sys/socket.h>

#include "proxy/http_head.h"
#include "proxy/tcp.h"
#include "serve/fibers/fiber.h"
#include "serve/ports/chunks.h"
#include "serve/ports/heads.h"
#include "serve/ports/tunnel.h"

#define PIECE_BYTES ((size_t)32 * 1024)
#define HEAD_BYTES_MAX                                                                             \
	8192 /* of an answer: the library has room for no more beside the request                  \
	      */

/* How long a server that has begun its answer may leave the request's body unread. */
#define READER_PATIENCE (2 * NS_PER_SECOND)

struct passage {
	struct dialogue *dialogue;
	int server;
	struct text received; /* from the server, and not yet passed on */
	unsigned status;
	struct answer_head head;
};

static int await_server(int server, short events, uint64_t deadline, struct error *err)
{
	if (!fiber_is_cancelled())
		fiber_await(&(struct pollfd){.fd = server, .events = events}, 1, deadline);
	return fiber_is_cancelled() ? fail_code(err, ECANCELED, "the client has gone") : 0;
}

static bool has_spoken(int server)
{
	return poll(&(struct pollfd){.fd = server, .events = POLLIN}, 1, 0) > 0;
}

/* Returns 1; or 0 where the server takes no more, and may have answered instead; or -1. */
static int send_to_server(int server, const char *data, size_t size, struct error *err)
{
	uint64_t deadline = deadline_after(READER_PATIENCE);

	while (size) {
		const ssize_t sent = send(server, data, size, MSG_NOSIGNAL);

		if (sent >= 0) {
			data += sent;
			size -= (size_t)sent;
		} else if (errno != EAGAIN || (clock_now() >= deadline && has_spoken(server))) {
			shutdown(server, SHUT_WR);
			return 0;
		}
		if (sent > 0 || clock_now() >= deadline)
			deadline = deadline_after(READER_PATIENCE);
		if (sent < 0 && await_server(server, POLLOUT, deadline, err) < 0)
			return -1;
	}
	return 1;
}

static int send_request(struct passage *passage, const struct pairs *headers, struct error *err)
{
	struct dialogue *dialogue = passage->dialogue;
	const bool chunked = dialogue_header(dialogue, "Transfer-Encoding");
	const struct request_head head = {dialogue->method, dialogue->target, *headers};
	struct text out = {.arena = dialogue->arena};
	char piece[PIECE_BYTES];
	bool ended = false;
	int taken;

	if (request_head_write(&head, &out, err) < 0)
		return -1;
	while ((taken = send_to_server(passage->server, out.data, out.length, err)) > 0 && !ended) {
		const ssize_t got = dialogue_read(dialogue, piece, sizeof(piece), err);

		if (got < 0)
			return -1;
		ended = got == 0;
		out.length = 0;
		if (chunked)
			text_printf(&out, "%zx\r\n", (size_t)got);
		text_add_bytes(&out, piece, (size_t)got);
		if (chunked)
			text_add(&out, "\r\n");
	}
	return MIN(taken, 0);
}

/* Returns how much more has come, 0 at the end, or -1. It always waits, so that others get a turn.
 */
static ssize_t receive(struct passage *passage, struct error *err)
{
	while (await_server(passage->server, POLLIN, NO_DEADLINE, err) == 0) {
		const ssize_t got = tcp_receive(passage->server, &passage->received, PIECE_BYTES);

		if (got >= 0)
			return got;
		if (errno != EAGAIN)
			return fail_code(err, EPROTO, "read the server's answer: %s",
					 errno_text(errno));
	}
	return -1;
}

static void drop_received(struct passage *passage, size_t size)
{
	passage->received.length -= size;
	memmove(passage->received.data, passage->received.data + size, passage->received.length);
}

/* Passes over interim answers. Returns the length of the head that `received` then begins with. */
static ssize_t await_head(struct passage *passage, struct error *err)
{
	const struct text *received = &passage->received;

	for (;;) {
		const size_t size = http_head_length(received->data, received->length);
		ssize_t got;

		passage->status = http_response_status(received->data, size);
		if (size && passage->status < 100)
			return fail_code(err, EPROTO, "the server's answer is not HTTP/1");
		if (passage->status >= 200 || passage->status == 101)
			return (ssize_t)size;
		if (size)
			drop_received(passage, size);
		else if ((got = receive(passage, err)) <= 0)
			return got ? -1
				   : fail_code(err, EPROTO, "the server closed without an answer");
	}
}

static int take_head(struct passage *passage, struct error *err)
{
	struct dialogue *dialogue = passage->dialogue;
	const ssize_t size = await_head(passage, err);

	if (size < 0 || answer_head_parse(dialogue->arena, passage->received.data, (size_t)size,
					  &passage->head, err) < 0)
		return -1;
	if (size > HEAD_BYTES_MAX)
		return fail_code(err, EPROTO, "the server's headers are longer than %d bytes",
				 HEAD_BYTES_MAX);
	if (passage->status == 101 && !dialogue_header(dialogue, "Upgrade"))
		return fail_code(err, EPROTO, "the server switches protocols unasked");
	drop_received(passage, (size_t)size);
	return 0;
}

static int pass_body(struct passage *passage, struct error *err)
{
	struct text *received = &passage->received;
	uint64_t left = passage->head.length.set ? passage->head.length.value : UINT64_MAX;
	struct chunks chunks = {0};
	ssize_t got;

	do {
		const ssize_t size = passage->head.chunked ? chunks_decode(&chunks, received->data,
									   received->length)
							   : (ssize_t)MIN(received->length, left);

		if (size < 0)
			return fail_code(err, EPROTO, "the server's chunks are malformed");
		if (dialogue_write(passage->dialogue, received->data, (size_t)size, err) < 0)
			return -1;
		left -= (uint64_t)size;
		received->length = 0;
		if (!left || chunks.phase == CHUNKS_ENDED)
			return 0;
	} while ((got = receive(passage, err)) > 0);
	if (got == 0 && (passage->head.chunked || passage->head.length.set))
		return fail_code(err, EPROTO, "the server's answer ends too early");
	return (int)got;
}

int forwarding_run(struct dialogue *dialogue, const struct pairs *headers, int server,
		   struct error *err)
{
	struct passage passage = {dialogue, server, {.arena = dialogue->arena}};

	text_reserve(&passage.received, PIECE_BYTES);
	if (send_request(&passage, headers, err) < 0 || take_head(&passage, err) < 0)
		return -1;
	if (passage.status == 101)
		return tunnel_run(dialogue, server, &passage.head.headers, &passage.received, err);
	FOR_EACH(header, &passage.head.headers)
		dialogue_add_header(dialogue, header->key, header->value);
	dialogue_begin_foreign_answer(dialogue, passage.status,
				      passage.head.length.set ? passage.head.length.value
							      : DIALOGUE_ANY_LENGTH);
	if (!dialogue_may_have_body(dialogue) || pass_body(&passage, err) == 0)
		return 0;
	dialogue_break(dialogue);
	return -1;
}
