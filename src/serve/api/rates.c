#include "serve/api/rates.h"

#include <endian.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/param.h>

uint64_t bucket_take(struct bucket *bucket, const struct rate *rate, uint64_t now)
{
	uint64_t share;
	uint64_t debt;

	if (!rate->count)
		return 0;
	share = rate->period_ns / rate->count;
	debt = MAX(bucket->full_at, now) - now + share;
	if (debt > share * rate->count)
		return debt - share * rate->count;
	bucket->full_at = now + debt;
	return 0;
}

const char *address_name(struct arena *arena, const struct sockaddr *address)
{
	socklen_t size = address->sa_family == AF_INET ? sizeof(struct sockaddr_in)
						       : sizeof(struct sockaddr_in6);
	char name[NI_MAXHOST];

	if (address->sa_family == AF_UNIX)
		return "the UNIX socket";
	return getnameinfo(address, size, name, sizeof(name), NULL, 0, NI_NUMERICHOST)
		       ? "an unknown address"
		       : arena_strdup(arena, name);
}

/* An IPv4 address becomes a network in ::/32, where no IPv6 client is. */
static uint64_t address_key(const struct sockaddr *address)
{
	struct sockaddr_in6 v6;
	struct sockaddr_in v4;
	uint64_t network;

	if (address->sa_family == AF_INET) {
		memcpy(&v4, address, sizeof(v4));
		return ntohl(v4.sin_addr.s_addr);
	}
	if (address->sa_family != AF_INET6)
		return 0;
	memcpy(&v6, address, sizeof(v6));
	if (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr))
		return ntohl(v6.sin6_addr.s6_addr32[3]);
	memcpy(&network, &v6.sin6_addr, sizeof(network));
	return be64toh(network);
}

struct bucket *address_bucket(struct address_buckets *table, const struct sockaddr *address)
{
	uint64_t key = address_key(address);
	size_t fullest = 0;

	for (size_t i = 0; i < ARRAY_SIZE(table->entries); i++) {
		if (table->entries[i].key == key)
			return &table->entries[i].bucket;
		if (table->entries[i].bucket.full_at < table->entries[fullest].bucket.full_at)
			fullest = i;
	}
	table->entries[fullest].key = key;
	table->entries[fullest].bucket = (struct bucket){0};
	return &table->entries[fullest].bucket;
}
