/* What the files of this folder share, and nobody else sees. */
#pragma once

#include <sys/queue.h>

#include "base/clock.h"
#include "serve/http/http_library.h"
#include "serve/http/http_server.h"
#include "serve/http/responses.h"

struct connection {
	TAILQ_ENTRY(connection) link;
	struct MHD_Connection *handle;
	uint64_t waiting_since; /* for a request; 0 while one is served */
	uint64_t unowned_since; /* its start, or the end of its last request with an owner */
	struct http_exchange *exchange;
	char *target; /* of its last request, before the library has decoded it */
};

struct http {
	const struct service_config *config;
	struct http_handlers handlers;
	struct MHD_Daemon *daemon;
	TAILQ_HEAD(, connection) connections;
	size_t connection_count, exchange_count, owned_count;
	size_t body_memory; /* granted to all exchanges */
	bool must_run;
};

/* The library does not watch a connection while it is suspended, which it is for these reasons. */
enum suspension {
	NOT_SUSPENDED,
	SUSPENDED_PARKED,
	SUSPENDED_DELAYED,
	SUSPENDED_FOR_MEMORY,
	SUSPENDED_TAKEN,
};

struct http_exchange {
	struct http *http;
	struct connection *connection;
	const char *method, *path;
	const void *owner;
	enum suspension suspension;
	uint64_t suspended_at;
	int64_t key; /* while it is parked */
	bool delayed, abandoned;
	struct {
		bool kept, too_large;
		char *data;
		size_t size;
		size_t most;	    /* its declared length, or else --max-body */
		size_t granted;	    /* of the shared memory: 0, or `most` */
		size_t handed_over; /* instead, of its owner's share alone */
	} body;
	struct dialogue_state *dialogue; /* or NULL: then the server's handlers serve it */
	unsigned status;
	struct MHD_Response *response;
	struct {
		exchange_producer *produce; /* NULL after the last piece */
		char *data;
		size_t size, sent;
	} stream;
	max_align_t state[];
};

#define FOR_EACH_CONNECTION(each, http)                                                            \
	for (struct connection * (each) = TAILQ_FIRST(&(http)->connections); (each);               \
	     (each) = TAILQ_NEXT(each, link))

static inline void *allocated(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

static inline enum MHD_Result exchange_suspend(struct http_exchange *exchange, enum suspension why)
{
	exchange->suspension = why;
	exchange->suspended_at = clock_now();
	exchange->connection->waiting_since = 0;
	mhd.MHD_suspend_connection(exchange->connection->handle);
	return MHD_YES;
}

static inline void exchange_resume(struct http_exchange *exchange)
{
	exchange->suspension = NOT_SUSPENDED;
	exchange->http->must_run = true;
	mhd.MHD_resume_connection(exchange->connection->handle);
}

/* responses.c: makes that the exchange's answer, with the headers that every answer has. */
void exchange_respond(struct http_exchange *exchange, unsigned status, const char *type,
		      struct MHD_Response *response);

/* dialogue.c: a piece of the body has come, or its end; the exchange is over. */
enum suspension dialogue_take_piece(struct http_exchange *exchange, const char *data, size_t size);
enum MHD_Result dialogue_serve(struct http_exchange *exchange);
void dialogue_end(struct http_exchange *exchange);
