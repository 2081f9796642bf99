/* A call of a tool: its arguments, its workspace, and its result. */
#pragma once

#include "serve/mcp/tool_call.h"

/*
 * Adds the members of the result to `out`. It waits, and stops early if its fiber is cancelled. The
 * only errors are the protocol's, such as an unknown tool: a tool's own are told in the result.
 */
int tools_call(struct tool_caller *caller, const struct jsonrpc_request *request,
	       struct json_writer *out, struct error *err);
