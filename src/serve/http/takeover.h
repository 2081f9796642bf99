/*
 * A dialogue's connection, taken from the library for another protocol, such as a WebSocket. The
 * library's own upgrades will not do: with TLS, its release 0.9.75 passes on four bytes at a time.
 */
#pragma once

#include "serve/http/dialogue.h"

struct takeover {
	struct http_exchange *exchange;
	int socket;    /* non-blocking; only for waiting on */
	void *session; /* of TLS, or NULL */
};

/*
 * Once the request's body has been read, and instead of an answer: the caller sends the head too.
 * What the client has sent past its request by then is lost; it must wait for that head.
 */
int takeover_begin(struct dialogue *dialogue, struct takeover *takeover, struct error *err);

/* As recv() and send(). After EAGAIN, a send must be repeated with the same data. */
ssize_t takeover_receive(struct takeover *takeover, void *buffer, size_t room);
ssize_t takeover_send(struct takeover *takeover, const void *data, size_t size);

/* The connection is then closed when the dialogue's handler returns. */
void takeover_end(struct takeover *takeover);
