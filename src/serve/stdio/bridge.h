/*
 * `redoubt-serve mcp`: MCP on stdin and stdout. Each line becomes a request to /mcp of a service
 * of its own (own_service.h), so both transports have one implementation, in the jailed front.
 */
#pragma once

#include "base/arena.h"

/*
 * Returns once stdin has ended and all is answered. `template` may be NULL. `flags` are the
 * service's, and end with NULL.
 */
int bridge_run(struct arena *arena, const char *template, const char *const *flags,
	       struct error *err);
