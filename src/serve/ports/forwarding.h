/*
 * A request passed on to another HTTP server, and its answer passed back, both in pieces. That
 * server is a workload's, so nothing that it sends is trusted. WebSockets and other upgrades pass.
 */
#pragma once

#include "serve/http/dialogue.h"

/*
 * The server gets `headers` in place of the request's own. Its socket is non-blocking, and stays
 * the caller's. After a failure the dialogue may be unanswered; EPROTO says that it was the
 * server's.
 */
int forwarding_run(struct dialogue *dialogue, const struct pairs *headers, int server,
		   struct error *err);
