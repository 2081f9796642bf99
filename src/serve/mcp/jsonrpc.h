/*
 * MCP's messages, which are JSON-RPC 2.0. Two eras are spoken at once. Since revision 2026-07-28
 * each request names its version; before that, a client began with `initialize`. Neither needs
 * state here, since what we offer does not depend on the client.
 */
#pragma once

#include "json/writer.h"

enum jsonrpc_code {
	JSONRPC_PARSE_ERROR = -32700,
	JSONRPC_INVALID_REQUEST = -32600,
	JSONRPC_METHOD_NOT_FOUND = -32601,
	JSONRPC_INVALID_PARAMS = -32602,
	JSONRPC_INTERNAL_ERROR = -32603,
	JSONRPC_HEADER_MISMATCH = -32020,
	JSONRPC_UNSUPPORTED_VERSION = -32022,
};

struct jsonrpc_request {
	const struct json *id; /* NULL for a notification */
	const char *method;    /* NULL for a client's response, which we never ask for */
	const struct json *params;
	const char *version; /* the one in its _meta; NULL in the era of `initialize` */
	const char *name;    /* params.name, or NULL */
	size_t weight;	     /* its bytes, and what its parsed values take */
};

/* What HTTP's headers repeat of a request. Each may be NULL. */
struct jsonrpc_headers {
	const char *version, *method, *name;
};

/*
 * In what follows, an error's code is an enum jsonrpc_code. After one, the request holds what could
 * be read, for jsonrpc_failure().
 */
int jsonrpc_parse(struct arena *arena, const char *data, size_t size,
		  struct jsonrpc_request *request, struct error *err);

/* Whether the headers agree with the request, and its version is one of ours. */
int jsonrpc_check(struct jsonrpc_request *request, const struct jsonrpc_headers *headers,
		  struct error *err);

/* A member that is a string without a NUL; else NULL. */
const char *jsonrpc_string(const struct json *object, const char *key);

/* An id as JSON, so that 1 and "1" differ; NULL for a value that cannot be an id. */
const char *jsonrpc_id_text(struct arena *arena, const struct json *id);

/* The id that a notifications/cancelled names, as jsonrpc_id_text(); NULL for any other message. */
const char *jsonrpc_cancelled_id(struct arena *arena, const struct jsonrpc_request *request);

/* The caller writes the result's own members between these two. */
struct json_writer jsonrpc_open_result(struct arena *arena, const struct jsonrpc_request *request);
struct text jsonrpc_close_result(struct json_writer *out);

/* The members that only these two methods have. `initialize` agrees on a version. */
void jsonrpc_put_initialization(struct json_writer *out, const struct jsonrpc_request *request);
void jsonrpc_put_versions(struct json_writer *out, const char *key);

struct text jsonrpc_failure(struct arena *arena, const struct jsonrpc_request *request,
			    const struct error *err);

/* A notifications/progress; empty if the request did not ask for any. */
struct text jsonrpc_progress(struct arena *arena, const struct jsonrpc_request *request,
			     uint64_t seconds);
