/* Rate limits with a burst of the rate's whole count, for tokens and for addresses. */
#pragma once

#include <sys/socket.h>

#include "serve/common/config.h"

/* All zeroes is a full bucket. */
struct bucket {
	uint64_t full_at; /* on the monotonic clock */
};

/* Takes one request's share and returns 0, or else the nanoseconds until there is one. */
uint64_t bucket_take(struct bucket *bucket, const struct rate *rate, uint64_t now);

/* The buckets of the addresses that were busiest of late. All zeroes is a table without any. */
struct address_buckets {
	struct {
		uint64_t key;
		struct bucket bucket;
	} entries[4096];
};

/* The address as text, for the log. */
const char *address_name(struct arena *arena, const struct sockaddr *address);

/* An IPv6 network of 64 bits counts as one address, and so do all UNIX clients. */
struct bucket *address_bucket(struct address_buckets *table, const struct sockaddr *address);
