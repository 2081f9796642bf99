/* The socket that clients connect to. The root side makes it, and never accepts on it. */
#pragma once

#include "serve/common/config.h"

/*
 * Listens on --listen, and gives the address with the port that it got. A UNIX socket is for
 * root alone, and replaces one that nobody listens on. TCP beyond loopback needs TLS, or
 * --plaintext.
 */
int listener_open(struct arena *arena, const struct service_config *config, const char **address,
		  struct error *err);
