/*
 * A call of a tool as an HTTP answer. The tool runs in a fiber of its own, so that the request's
 * can report progress meanwhile. It is cancelled when its client hangs up, or says so.
 */
#pragma once

#include "serve/http/dialogue.h"
#include "serve/mcp/tools.h"

/* Answers the dialogue, and returns once the tool has ended. */
void running_serve(struct dialogue *dialogue, struct tool_caller *caller,
		   const struct jsonrpc_request *request);

/* Cancels the allowance's calls with that id, as of jsonrpc_id_text(), in the dialogue's session.
 */
void running_cancel(const struct dialogue *dialogue, const struct allowance *allowance,
		    const char *id);
