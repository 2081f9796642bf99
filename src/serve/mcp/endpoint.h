/* MCP over Streamable HTTP, at /mcp. docs/mcp.md describes it from outside. */
#pragma once

#include "serve/api/api.h"
#include "serve/http/dialogue.h"

/* A row of front/protocols.c. */
bool mcp_claims(const struct http_exchange *exchange);
void mcp_serve(struct api *api, struct dialogue *dialogue);
