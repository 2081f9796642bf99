/* IP addresses, in one form whatever their spelling, and which of them are public. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

#define ADDRESS_BITS 128

/* An IPv4 address is held as ::ffff:a.b.c.d, so that the two spellings are one address. */
struct address {
	uint8_t bytes[ADDRESS_BITS / 8];
};

struct address_range {
	struct address first;
	uint32_t prefix_length; /* of all 128 bits */
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

bool address_is_v4(const struct address *address);

/* Four decimal numbers, or IPv6 without brackets or a zone. */
bool address_parse(const char *text, struct address *address);

/* An address, with or without "/LENGTH". No bit beyond the length may be set. */
bool address_range_parse(const char *text, struct address_range *range);

/* A single address is written without its length. */
const char *address_range_format(struct arena *arena, const struct address_range *range);

static inline struct address_range address_alone(const struct address *address)
{
	return (struct address_range){*address, ADDRESS_BITS};
}

/* An IPv6 range holds no IPv4 address. */
bool address_range_holds(const struct address_range *range, const struct address_range *part);

/*
 * Whether all of the range lies in one block that is not the public Internet's: loopback, private,
 * link-local, multicast, reserved and the like. "0.0.0.0/0" does not.
 */
bool address_range_is_private(const struct address_range *range);

/* Returns the size that connect() and bind() want. */
socklen_t address_to_socket(const struct address *address, uint16_t port,
			    union socket_address *out);

/* The family is AF_INET or AF_INET6. */
struct address address_from_socket(const struct sockaddr *socket_address);
