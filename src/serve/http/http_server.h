/*
 * HTTP through libmicrohttpd, in the caller's own loop. This layer knows no route. It bounds what
 * clients can cost: connections, the time to send a request, and the memory of bodies.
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

	/* The exchange is over. `abandoned` says that its client hung up while it was parked. */
	void (*end)(void *context, void *state, bool abandoned);
};

/* Takes the listener. The certificate and the key are PEM, or NULL for plain HTTP. */
struct http *http_start(struct arena *arena, const struct service_config *config, int listener,
			const char *certificate, const char *key,
			const struct http_handlers *handlers, struct error *err);

/* Call http_run() when this descriptor is readable, at this deadline, and after http_wake(). */
int http_descriptor(const struct http *http);
uint64_t http_deadline(const struct http *http);
void http_run(struct http *http);

/* Once a second: closes the connections that are too slow, or whose clients have gone. */
void http_tick(struct http *http);

size_t http_count_connections(const struct http *http);
size_t http_count_exchanges(const struct http *http);

#define HTTP_WAKE_ALL INT64_MIN

/* Has the exchanges that were parked with this key served again, in the next http_run(). */
void http_wake(struct http *http, int64_t key);
void exchange_park(struct http_exchange *exchange, int64_t key);

/* In begin(), with an answer: holds that back for a second or two. */
void exchange_delay(struct http_exchange *exchange);

/* In begin(): says whose it is. Returns false if that owner has its share of the connections. */
bool exchange_claim(struct http_exchange *exchange, const void *owner);

const char *exchange_method(const struct http_exchange *exchange);
const char *exchange_path(const struct http_exchange *exchange);
const struct sockaddr *exchange_address(const struct http_exchange *exchange);

/* NULL when there is none. A parameter without a value is "". */
const char *exchange_header(const struct http_exchange *exchange, const char *name);
const char *exchange_parameter(const struct http_exchange *exchange, const char *name);
