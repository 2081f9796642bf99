/* The methods that need no workspace: all but tools/call. */
#pragma once

#include "serve/mcp/jsonrpc.h"

/* The whole response to a request that jsonrpc_check() has passed. The error is
 * JSONRPC_METHOD_NOT_FOUND. */
int methods_answer(struct arena *arena, const struct jsonrpc_request *request,
		   struct text *response, struct error *err);
