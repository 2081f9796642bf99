#include "proxy/socks.h"

#include <arpa/inet.h>

#define COMMAND_CONNECT 1

/* A request is the version, the command, a zero, the address's type, the address, and the port. */
enum { AT_COMMAND = 1, AT_TYPE = 3, AT_ADDRESS = 4, PORT_SIZE = 2 };

ssize_t socks_parse_greeting(const uint8_t *data, size_t size)
{
	if (size < 2 || size < 2U + data[1])
		return 0;
	if (data[0] != SOCKS_VERSION || !memchr(data + 2, SOCKS_NO_AUTHENTICATION, data[1]))
		return -1;
	return 2 + data[1];
}

/* 0 for an unknown type. */
static size_t address_size(const uint8_t *request)
{
	switch (request[AT_TYPE]) {
	case SOCKS_IPV4:
		return sizeof(struct in_addr);
	case SOCKS_IPV6:
		return sizeof(struct in6_addr);
	case SOCKS_NAME:
		return 1U + request[AT_ADDRESS];
	default:
		return 0;
	}
}

static const char *address_text(struct arena *arena, const uint8_t *request)
{
	const uint8_t *address = request + AT_ADDRESS;
	char text[INET6_ADDRSTRLEN] = "";

	if (request[AT_TYPE] == SOCKS_NAME)
		return memchr(address + 1, '\0', address[0])
			       ? ""
			       : arena_copy(arena, address + 1, address[0]);
	inet_ntop(request[AT_TYPE] == SOCKS_IPV4 ? AF_INET : AF_INET6, address, text, sizeof(text));
	return arena_strdup(arena, text);
}

ssize_t socks_parse_request(struct arena *arena, const uint8_t *data, size_t size,
			    struct host_rule *target, struct error *err)
{
	size_t length;
	uint16_t port;

	if (size <= AT_ADDRESS)
		return 0;
	if (data[0] != SOCKS_VERSION || !address_size(data))
		return fail(err, "this is not a request of SOCKS5");
	length = AT_ADDRESS + address_size(data) + PORT_SIZE;
	if (size < length)
		return 0;
	if (data[AT_COMMAND] != COMMAND_CONNECT)
		return fail_code(err, ENOTSUP, "the only command is CONNECT");
	port = (uint16_t)(data[length - 2] << 8 | data[length - 1]);
	if (!host_parse_target(arena, address_text(arena, data), port, target) ||
	    target->port != port)
		return fail(err, "the request names no host and port");
	return (ssize_t)length;
}
