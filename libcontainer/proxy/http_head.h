/*
 * The heads of HTTP/1 messages, as a proxy reads and rewrites them. A connection carries one tunnel
 * or one plain request, so bodies are never parsed.
 */
#pragma once

#include "policy/host_rules.h"

#define BODY_UNTIL_CLOSE UINT64_MAX

/* What a client asks of the proxy. */
struct http_errand {
	struct host_rule target;
	enum {
		ERRAND_TUNNEL,
		ERRAND_HTTP,
		ERRAND_HTTPS
	} kind; /* by CONNECT, or the URL's scheme */

	/* For a plain request: the head for the server, and how much of what follows is its own. */
	struct text head;
	uint64_t body_length;
};

/* The length of the head that the data begin with, with its empty line; 0 if that has not come. */
size_t http_head_length(const char *data, size_t size);

/* Parses a whole head. The new one has the URL's host as its Host, whatever the client's had. */
int http_parse_errand(struct arena *arena, const char *head, size_t size,
		      struct http_errand *errand, struct error *err);

/* The status of a whole head; 0 where it is no response's. */
unsigned http_response_status(const char *head, size_t size);

/* Adds a whole response's head to `out`, changed to say that the connection ends with it. */
void http_add_closing_head(struct text *out, const char *head, size_t size);
