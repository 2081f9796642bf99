/*
 * The server that a TLS client names in its first message (RFC 8446 4.1.2, RFC 6066 3). One address
 * often serves many names, and that one chooses among them.
 */
#pragma once

#include "policy/host_rules.h"

enum greeting {
	GREETING_INCOMPLETE,
	GREETING_NOT_TLS,
	GREETING_NAMED,
	GREETING_NAMELESS, /* TLS without exactly one valid name, or malformed */
};

/* Judges the first bytes of a connection. With GREETING_NAMED, *name is set, in lower case. */
enum greeting server_name_find(struct arena *arena, const uint8_t *data, size_t size,
			       const char **name);
