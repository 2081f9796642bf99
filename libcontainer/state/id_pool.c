#include "state/id_pool.h"

#include <sys/param.h>

#include "base/file.h"
#include "base/number.h"

/* Above what useradd and systemd hand out, and below 2^31, which some programs take for signed. */
#define DEFAULT_FIRST_ID 0x70000000U
#define DEFAULT_END_ID 0x7FFE0000U

/* Leaves *count at 0 where the text has no line of ours. */
static int find_line(const char *file, const char *text, uint32_t *first, uint32_t *count,
		     struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings lines = text_lines(&arena, text);

	FOR_EACH(line, &lines) {
		struct strings fields = text_split(&arena, *line, ": \t");

		if (!fields.count || !text_equal(fields.items[0], "redoubt"))
			continue;
		if (*count)
			return fail(err, "%s: more than one line for redoubt", file);
		if (fields.count != 3 || !parse_u32(fields.items[1], first) ||
		    !parse_u32(fields.items[2], count))
			return fail(err, "%s: expected \"redoubt:FIRST:COUNT\"", file);
		if (*first < RANGE_SIZE || *count < RANGE_SIZE || *count > UINT32_MAX - *first)
			return fail(err,
				    "%s: redoubt needs at least %u ids, from %u up and below 2^32",
				    file, RANGE_SIZE, RANGE_SIZE);
	}
	return 0;
}

int id_pool_parse(const char *subuid, const char *subgid, struct id_pool *pool, struct error *err)
{
	struct id_range start = {DEFAULT_FIRST_ID, DEFAULT_FIRST_ID};
	uint32_t uids = 0;
	uint32_t gids = 0;

	if (find_line("/etc/subuid", subuid, &start.first_uid, &uids, err) < 0 ||
	    find_line("/etc/subgid", subgid, &start.first_gid, &gids, err) < 0)
		return -1;
	if (!uids != !gids)
		return fail(err, "/etc/sub%s has a line for redoubt, but /etc/sub%s has none",
			    uids ? "uid" : "gid", uids ? "gid" : "uid");
	pool->start = start;
	pool->ranges = (uids ? MIN(uids, gids) : DEFAULT_END_ID - DEFAULT_FIRST_ID) / RANGE_SIZE;
	return 0;
}

int id_pool_load(struct id_pool *pool, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text subuid = {.arena = &arena};
	struct text subgid = {.arena = &arena};

	if ((file_read(AT_FDCWD, "/etc/subuid", 16 * MIB, &subuid, err) < 0 &&
	     err->code != ENOENT) ||
	    (file_read(AT_FDCWD, "/etc/subgid", 16 * MIB, &subgid, err) < 0 && err->code != ENOENT))
		return -1;
	return id_pool_parse(text_string(&subuid), text_string(&subgid), pool, err);
}
