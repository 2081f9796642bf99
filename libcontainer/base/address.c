#include "base/address.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"

#define V4_OFFSET 12
#define V4_PREFIX_LENGTH (8 * V4_OFFSET)

/* clang-format off */
#define V4(a, b, c, d, length) {{{[10] = 0xff, 0xff, a, b, c, d}}, V4_PREFIX_LENGTH + (length)}
#define V6(first, second, length) \
	{{{(first) >> 8, (first) & 0xff, (second) >> 8, (second) & 0xff}}, length}
/* clang-format on */

static const struct address_range all_v4 = V4(0, 0, 0, 0, 0);

/* A gateway passes these on to the IPv4 address in their last four bytes (RFC 6052). */
static const struct address_range translated_v4 = V6(0x64, 0xff9b, V4_PREFIX_LENGTH);

/* After IANA's registries of special-purpose addresses. */
static const struct address_range private_blocks[] = {
	V4(0, 0, 0, 0, 8),	  /* this network, and so this host */
	V4(10, 0, 0, 0, 8),	  /* private */
	V4(100, 64, 0, 0, 10),	  /* carriers' NAT */
	V4(127, 0, 0, 0, 8),	  /* loopback */
	V4(168, 63, 129, 16, 32), /* public in form, but Azure's host as its guests see it */
	V4(169, 254, 0, 0, 16),	  /* link-local, with most clouds' metadata */
	V4(172, 16, 0, 0, 12),	  /* private */
	V4(192, 0, 0, 0, 24),	  /* protocol assignments */
	V4(192, 0, 2, 0, 24),	  /* documentation */
	V4(192, 88, 99, 0, 24),	  /* 6to4 relays */
	V4(192, 168, 0, 0, 16),	  /* private */
	V4(198, 18, 0, 0, 15),	  /* benchmarks */
	V4(198, 51, 100, 0, 24),  /* documentation */
	V4(203, 0, 113, 0, 24),	  /* documentation */
	V4(224, 0, 0, 0, 3),	  /* multicast, reserved and broadcast */
	V6(0x0000, 0, 3),	  /* this and the next two: all but 2000::/3, global unicast */
	V6(0x4000, 0, 2),	  V6(0x8000, 0, 1),
	V6(0x2001, 0, 23),     /* protocol assignments, with Teredo, which wraps any IPv4 address */
	V6(0x2001, 0xdb8, 32), /* documentation */
	V6(0x2002, 0, 16),     /* 6to4, which does so too */
	V6(0x3fff, 0, 20),     /* documentation */
};

static bool bit_of(const struct address *address, uint32_t bit)
{
	return address->bytes[bit / 8] & 0x80 >> bit % 8;
}

bool address_is_v4(const struct address *address)
{
	return memcmp(address->bytes, all_v4.first.bytes, V4_OFFSET) == 0;
}

bool address_parse(const char *text, struct address *address)
{
	struct address parsed = all_v4.first;

	if (inet_pton(AF_INET, text, parsed.bytes + V4_OFFSET) != 1 &&
	    inet_pton(AF_INET6, text, parsed.bytes) != 1)
		return false;
	*address = parsed;
	return true;
}

bool address_range_parse(const char *text, struct address_range *range)
{
	AUTO_FREE struct arena arena = {0};
	char *length = arena_strdup(&arena, text);
	const char *first = strsep(&length, "/");
	const uint32_t implied = strchr(first, ':') ? 0 : V4_PREFIX_LENGTH;
	uint32_t bits = ADDRESS_BITS - implied;
	struct address address;

	if (!address_parse(first, &address) || (length && !parse_u32(length, &bits)) ||
	    bits > ADDRESS_BITS - implied)
		return false;
	for (uint32_t bit = implied + bits; bit < ADDRESS_BITS; bit++)
		if (bit_of(&address, bit))
			return false;
	*range = (struct address_range){address, implied + bits};
	return true;
}

const char *address_range_format(struct arena *arena, const struct address_range *range)
{
	const bool v4 = address_is_v4(&range->first);
	char text[INET6_ADDRSTRLEN] = "";

	inet_ntop(v4 ? AF_INET : AF_INET6, range->first.bytes + (v4 ? V4_OFFSET : 0), text,
		  sizeof(text));
	if (range->prefix_length == ADDRESS_BITS)
		return arena_strdup(arena, text);
	return arena_printf(arena, "%s/%" PRIu32, text,
			    range->prefix_length - (v4 ? V4_PREFIX_LENGTH : 0));
}

bool address_range_holds(const struct address_range *range, const struct address_range *part)
{
	if (address_is_v4(&range->first) != address_is_v4(&part->first) ||
	    range->prefix_length > part->prefix_length)
		return false;
	for (uint32_t bit = 0; bit < range->prefix_length; bit++)
		if (bit_of(&range->first, bit) != bit_of(&part->first, bit))
			return false;
	return true;
}

bool address_range_is_private(const struct address_range *range)
{
	struct address_range judged = *range;

	if (address_range_holds(&translated_v4, range))
		memcpy(judged.first.bytes, all_v4.first.bytes, V4_OFFSET);
	for (size_t i = 0; i < ARRAY_SIZE(private_blocks); i++)
		if (address_range_holds(&private_blocks[i], &judged))
			return true;
	return false;
}

socklen_t address_to_socket(const struct address *address, uint16_t port, union socket_address *out)
{
	if (address_is_v4(address)) {
		out->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
		memcpy(&out->v4.sin_addr, address->bytes + V4_OFFSET, sizeof(out->v4.sin_addr));
		return sizeof(out->v4);
	}
	out->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
	memcpy(&out->v6.sin6_addr, address->bytes, sizeof(address->bytes));
	return sizeof(out->v6);
}

struct address address_from_socket(const struct sockaddr *socket_address)
{
	const char *bytes = (const char *)socket_address;
	struct address address = all_v4.first;

	if (socket_address->sa_family == AF_INET)
		memcpy(address.bytes + V4_OFFSET, bytes + offsetof(struct sockaddr_in, sin_addr),
		       sizeof(struct in_addr));
	else
		memcpy(address.bytes, bytes + offsetof(struct sockaddr_in6, sin6_addr),
		       sizeof(address.bytes));
	return address;
}
