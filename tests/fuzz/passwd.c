/* The files of users: an image's /etc/passwd, and the host's /etc/subuid. */
#include "confine/passwd.h"
#include "state/id_pool.h"
#include "target.h"

FUZZ_TARGET
{
	const char *home = passwd_find_home(arena, text, size, 1000);
	struct id_pool pool;

	assert(!home || !strchr(home, '\n'));
	if (id_pool_parse(text, text, "", &pool, err) < 0)
		return;
	assert(pool.ranges && pool.start.first_uid >= RANGE_SIZE);
	assert(pool.start.first_uid + (uint64_t)pool.ranges * RANGE_SIZE <= UINT32_MAX);
}
