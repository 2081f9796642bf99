/* A connection that a workspace's server has upgraded, as for a WebSocket: bytes both ways. */
#pragma once

#include "serve/http/dialogue.h"

/*
 * Answers 101 with the server's headers, and then what the server has sent already. It ends when
 * either side does, as a WebSocket has no half-close. It fails only before it has answered.
 */
int tunnel_run(struct dialogue *dialogue, int server, const struct pairs *headers,
	       const struct text *early, struct error *err);
