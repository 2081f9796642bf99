/* The host ids that containers may be given, in ranges of RANGE_SIZE. */
#pragma once

#include "base/list.h"

#define RANGE_SIZE 65536U

struct id_range {
	uint32_t first_uid, first_gid;
};

struct id_pool {
	struct id_range start;
	uint32_t ranges;

	/* What every container's ids from RANGE_SIZE up stand for. There may be none. */
	struct id_range large_start;
	uint32_t large_ids;
};

/* From the lines "redoubt" and "redoubt-large" of /etc/subuid and /etc/subgid, else built in. */
int id_pool_load(struct id_pool *pool, struct error *err);

/* The same from those files' text, and that of /etc/nsswitch.conf. */
int id_pool_parse(const char *subuid, const char *subgid, const char *nsswitch,
		  struct id_pool *pool, struct error *err);
