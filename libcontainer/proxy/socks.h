/*
 * What a client of SOCKS5 (RFC 1928) sends. Each parser returns the length of the message that the
 * data begin with, 0 if it has not all come, or -1.
 */
#pragma once

#include "policy/host_rules.h"

#define SOCKS_VERSION 5
#define SOCKS_NO_AUTHENTICATION 0
#define SOCKS_NO_COMMON_METHOD 0xff

enum socks_reply {
	SOCKS_SUCCEEDED,
	SOCKS_FAILED,
	SOCKS_NOT_ALLOWED,
	SOCKS_NETWORK_UNREACHABLE,
	SOCKS_HOST_UNREACHABLE,
	SOCKS_CONNECTION_REFUSED,
	SOCKS_NO_SUCH_COMMAND = 7,
};

enum socks_address_type { SOCKS_IPV4 = 1, SOCKS_NAME = 3, SOCKS_IPV6 = 4 };

/* Fails for a client that will not do without authentication. */
ssize_t socks_parse_greeting(const uint8_t *data, size_t size);

/* The error is ENOTSUP for any command but CONNECT. */
ssize_t socks_parse_request(struct arena *arena, const uint8_t *data, size_t size,
			    struct host_rule *target, struct error *err);
