#include "serve/ports/tunnel.h"

#include "serve/fibers/fiber.h"
#include "serve/http/takeover.h"

/* At least a record of TLS, so that none is left half read where no wait would see it. */
#define PIECE_BYTES ((size_t)32 * 1024)

/* One direction. It reads only when all that it has read is sent. */
struct lane {
	struct takeover *from, *to;
	struct text bytes;
	size_t sent;
};

/* Returns false once it has ended. Otherwise it has added what it waits for. */
static bool advance(struct lane *lane, struct pollfd *from, struct pollfd *to)
{
	struct text *bytes = &lane->bytes;
	ssize_t moved;

	if (lane->sent == bytes->length) {
		lane->sent = bytes->length = 0;
		moved = takeover_receive(lane->from, text_reserve(bytes, PIECE_BYTES), PIECE_BYTES);
		if (moved == 0 || (moved < 0 && errno != EAGAIN))
			return false;
		bytes->length = moved > 0 ? (size_t)moved : 0;
	}
	moved = bytes->length ? takeover_send(lane->to, bytes->data + lane->sent,
					      bytes->length - lane->sent)
			      : 0;
	if (moved < 0 && errno != EAGAIN)
		return false;
	lane->sent += moved > 0 ? (size_t)moved : 0;
	if (lane->sent < bytes->length)
		to->events |= POLLOUT;
	else
		from->events |= POLLIN;
	return true;
}

int tunnel_run(struct dialogue *dialogue, int server, const struct pairs *headers,
	       const struct text *early, struct error *err)
{
	struct takeover client;
	struct takeover plain = {.socket = server};
	struct lane forth = {&client, &plain, {.arena = dialogue->arena}};
	struct lane back = {&plain, &client, {.arena = dialogue->arena}};

	if (takeover_begin(dialogue, &client, err) < 0)
		return -1;
	text_add(&back.bytes, "HTTP/1.1 101 Switching Protocols\r\n");
	FOR_EACH(header, headers)
		text_printf(&back.bytes, "%s: %s\r\n", header->key, header->value);
	text_add(&back.bytes, "Connection: Upgrade\r\n\r\n");
	text_add_bytes(&back.bytes, early->data, early->length);
	for (;;) {
		struct pollfd events[] = {{.fd = client.socket}, {.fd = server}};

		if (!advance(&forth, &events[0], &events[1]) ||
		    !advance(&back, &events[1], &events[0]))
			break;
		/* One that has hung up would wake us at once, although its bytes must wait. */
		fiber_await(events + !events[0].events, !!events[0].events + !!events[1].events,
			    NO_DEADLINE);
	}
	takeover_end(&client);
	return 0;
}
