/*
 * HTTP through libmicrohttpd, in the caller's own loop. This layer knows no route. It bounds what
 * clients can cost: connections, the time to send a request, and the memory of bodies, each and
 * in total. An answer of any length is produced as the client reads it.
 */
#pragma once

#include <sys/socket.h>

#include "base/text.h"
#include "serve/common/config.h"

struct http;

/* A request and its answer. */
struct http_exchange;

struct http_handlers {
	void *context;
	size_t state_size; /* each exchange has that much zeroed memory for the handlers */

	/* The headers have come. If it answers, the body is thrown away. */
	void (*begin)(void *context, struct http_exchange *exchange, void *state);

	/* The body has come too. It answers or parks, and is called again after http_wake(). */
	void (*serve)(void *context, struct http_exchange *exchange, void *state);
};

/* Takes the listener. The certificate and the key are PEM, or NULL for plain HTTP. */
struct http *http_start(struct arena *arena, const struct service_config *config, int listener,
			const char *certificate, const char *key,
			const struct http_handlers *handlers, struct error *err);

/* Call http_run() when this descriptor is readable, at this deadline, and after http_wake(). */
int http_descriptor(const struct http *http);
uint64_t http_deadline(const struct http *http);
void http_run(struct http *http);

/* Once a second: closes the connections that are too slow. */
void http_tick(struct http *http);

size_t http_count_connections(const struct http *http);
size_t http_count_exchanges(const struct http *http);

#define HTTP_WAKE_ALL INT64_MIN

/* Has the exchanges that were parked with this key served again, in the next http_run(). */
void http_wake(struct http *http, int64_t key);
void exchange_park(struct http_exchange *exchange, int64_t key);

const char *exchange_method(const struct http_exchange *exchange);
const char *exchange_path(const struct http_exchange *exchange);
const struct sockaddr *exchange_address(const struct http_exchange *exchange);

/* NULL when there is none. A parameter without a value is "". */
const char *exchange_header(const struct http_exchange *exchange, const char *name);
const char *exchange_parameter(const struct http_exchange *exchange, const char *name);

/* In begin(): says whose it is. Returns false if that owner has 3/4 of the connections already. */
bool exchange_claim(struct http_exchange *exchange, const void *owner);

/* After that: keeps the body, which is otherwise thrown away. An owner gets half of the memory. */
void exchange_keep_body(struct http_exchange *exchange);

/*
 * In the first serve(), until it returns. Gives NULL with errno: EFBIG above --max-body, and
 * ENOBUFS when there was no memory to spare.
 */
const char *exchange_body(const struct http_exchange *exchange, size_t *size);

void exchange_answer(struct http_exchange *exchange, unsigned status, const char *type,
		     const struct text *body);

/* Adds a piece, and returns 1, 0 after the last one, or -1 to break the connection off. */
typedef int exchange_producer(void *state, struct text *out);

/* Returns false, and has not answered, if the producer fails within the first few pieces. */
bool exchange_stream(struct http_exchange *exchange, unsigned status, const char *type,
		     exchange_producer *produce);

/* After the answer has been given. */
void exchange_add_header(struct http_exchange *exchange, const char *name, const char *value);
