#include "state/id_pool.h"

#include <sys/param.h>

#include "base/file.h"
#include "base/number.h"

/* Above what useradd and systemd hand out, and below 2^31, which some programs take for signed. */
#define DEFAULT_FIRST_ID 0x70000000U
#define DEFAULT_END_ID 0x7FFE0000U

/* From 2^31 up, where no distribution puts users, to just below the ids that mean "none". */
#define DEFAULT_FIRST_LARGE_ID 0x80000000U
#define DEFAULT_LARGE_IDS 0x7FFE0000U

/* Leaves *count at 0 where the text has no line of ours. */
static int find_line(const char *file, const char *text, const char *name, uint32_t *first,
		     uint32_t *count, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct strings lines = text_lines(&arena, text);

	FOR_EACH(line, &lines) {
		struct strings fields = text_split(&arena, *line, ": \t");

		if (!fields.count || !text_equal(fields.items[0], name))
			continue;
		if (*count)
			return fail(err, "%s: more than one line for %s", file, name);
		if (fields.count != 3 || !parse_u32(fields.items[1], first) ||
		    !parse_u32(fields.items[2], count))
			return fail(err, "%s: expected \"%s:FIRST:COUNT\"", file, name);
		if (*first < RANGE_SIZE || *count < RANGE_SIZE || *count > UINT32_MAX - *first)
			return fail(err, "%s: %s needs at least %u ids, from %u up and below 2^32",
				    file, name, RANGE_SIZE, RANGE_SIZE);
	}
	return 0;
}

/* Leaves both as they are where the files have no line with that name. */
static int find_lines(const char *subuid, const char *subgid, const char *name,
		      struct id_range *start, uint32_t *count, struct error *err)
{
	uint32_t uids = 0;
	uint32_t gids = 0;

	if (find_line("/etc/subuid", subuid, name, &start->first_uid, &uids, err) < 0 ||
	    find_line("/etc/subgid", subgid, name, &start->first_gid, &gids, err) < 0)
		return -1;
	if (!uids != !gids)
		return fail(err, "/etc/sub%s has a line for %s, but /etc/sub%s has none",
			    uids ? "uid" : "gid", name, uids ? "gid" : "uid");
	if (uids)
		*count = MIN(uids, gids);
	return uids != 0;
}

static bool overlap(uint32_t first, uint32_t count, uint32_t other_first, uint32_t other_count)
{
	return other_count && (first - other_first < other_count || other_first - first < count);
}

/* The built-in large ids end where the file gives somebody else a range. */
static uint32_t count_unclaimed(const char *text, uint32_t most)
{
	AUTO_FREE struct arena arena = {0};
	struct strings lines = text_lines(&arena, text);

	FOR_EACH(line, &lines) {
		struct strings fields = text_split(&arena, *line, ": \t");
		uint32_t first;
		uint32_t count;

		if (fields.count == 3 && parse_u32(fields.items[1], &first) &&
		    parse_u32(fields.items[2], &count) &&
		    (uint64_t)first + count > DEFAULT_FIRST_LARGE_ID)
			most = MIN(most,
				   MAX(first, DEFAULT_FIRST_LARGE_ID) - DEFAULT_FIRST_LARGE_ID);
	}
	return most;
}

/* These sources of users hash names onto all 32 bits. */
static bool has_users_anywhere(const char *nsswitch)
{
	AUTO_FREE struct arena arena = {0};
	struct strings words = text_split(&arena, nsswitch, " \t\r\n:");

	return strings_contain(&words, "oslogin") || strings_contain(&words, "aad");
}

int id_pool_parse(const char *subuid, const char *subgid, const char *nsswitch,
		  struct id_pool *pool, struct error *err)
{
	struct id_pool found = {.start = {DEFAULT_FIRST_ID, DEFAULT_FIRST_ID},
				.large_start = {DEFAULT_FIRST_LARGE_ID, DEFAULT_FIRST_LARGE_ID}};
	uint32_t ids = DEFAULT_END_ID - DEFAULT_FIRST_ID;
	int named = find_lines(subuid, subgid, "redoubt", &found.start, &ids, err);

	/* An administrator who has named our ids has given us no others. */
	if (!named && !has_users_anywhere(nsswitch))
		found.large_ids =
			count_unclaimed(subuid, count_unclaimed(subgid, DEFAULT_LARGE_IDS));
	if (named < 0 || find_lines(subuid, subgid, "redoubt-large", &found.large_start,
				    &found.large_ids, err) < 0)
		return -1;
	if (overlap(found.start.first_uid, ids, found.large_start.first_uid, found.large_ids) ||
	    overlap(found.start.first_gid, ids, found.large_start.first_gid, found.large_ids))
		return fail(err,
			    "/etc/subuid, /etc/subgid: the ids of redoubt-large overlap redoubt's");
	found.ranges = ids / RANGE_SIZE;
	*pool = found;
	return 0;
}

int id_pool_load(struct id_pool *pool, struct error *err)
{
	static const char *const paths[] = {"/etc/subuid", "/etc/subgid", "/etc/nsswitch.conf"};
	AUTO_FREE struct arena arena = {0};
	const char *texts[ARRAY_SIZE(paths)];

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct text text = {.arena = &arena};

		if (file_read(AT_FDCWD, paths[i], 16 * MIB, &text, err) < 0 && err->code != ENOENT)
			return -1;
		texts[i] = text_string(&text);
	}
	return id_pool_parse(texts[0], texts[1], texts[2], pool, err);
}
