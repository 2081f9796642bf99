#include "serve/e2b/query.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "base/number.h"

/* A "%" that begins no escape stands for itself. */
static const char *unescape(struct arena *arena, const char *text, bool plus_is_space)
{
	struct text out = {.arena = arena};

	for (; *text; text++) {
		bool escaped = text[0] == '%' && isxdigit((unsigned char)text[1]) &&
			       isxdigit((unsigned char)text[2]) && !text_after(text, "%00");
		char byte = (char)(plus_is_space && *text == '+' ? ' ' : *text);

		if (escaped) {
			byte = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
			text += 2;
		}
		text_add_bytes(&out, &byte, 1);
	}
	return text_string(&out);
}

/* It is a query inside the query, and the SDKs escape its keys and values once more. */
static int read_metadata(struct arena *arena, const char *text, struct list_query *query)
{
	struct strings filters = text_split(arena, text, "&");

	FOR_EACH(filter, &filters) {
		char *value = arena_strdup(arena, *filter);
		const char *key = strsep(&value, "=");

		if (!value)
			return -1;
		*list_add(arena, &query->metadata) =
			(struct pair){unescape(arena, unescape(arena, key, true), false),
				      unescape(arena, unescape(arena, value, true), false)};
	}
	return 0;
}

static int read_states(struct arena *arena, const char *text, struct list_query *query)
{
	struct strings states = text_split(arena, text, ",");

	FOR_EACH(state, &states) {
		if (text_equal(*state, "running"))
			query->running = true;
		else if (text_equal(*state, "paused"))
			query->paused = true;
		else
			return -1;
	}
	return 0;
}

static int read_time(struct arena *arena, const char *text, struct list_query *query)
{
	struct tm date = {0};
	struct tm zone = {0};
	const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &date);
	int64_t ms = 0;

	(void)arena;
	if (rest && *rest == '.')
		for (int64_t worth = 100; isdigit((unsigned char)*++rest); worth /= 10)
			ms += worth * (*rest - '0');
	rest = rest ? strptime(rest, "%z", &zone) : NULL;
	if (!rest || *rest)
		return -1;
	ms += ((int64_t)timegm(&date) - zone.tm_gmtoff) * 1000;
	query->started_after_ms = (uint64_t)MAX(ms, 0);
	return 0;
}

static int read_order(struct arena *arena, const char *text, struct list_query *query)
{
	(void)arena;
	query->ascending = text_equal(text, "asc");
	return query->ascending || text_equal(text, "desc") ? 0 : -1;
}

static int read_limit(struct arena *arena, const char *text, struct list_query *query)
{
	(void)arena;
	return parse_u32(text, &query->limit) && query->limit && query->limit <= QUERY_PAGE_MOST
		       ? 0
		       : -1;
}

static int read_token(struct arena *arena, const char *text, struct list_query *query)
{
	char *id = arena_strdup(arena, text);
	const char *ms = strsep(&id, ".");

	query->after.id = id;
	return id && parse_u64(ms, &query->after.ms) ? 0 : -1;
}

static const struct {
	const char *name;
	int (*read)(struct arena *arena, const char *text, struct list_query *query);
	const char *expected;
} readers[] = {
	{"metadata", read_metadata, "KEY=VALUE, joined by \"&\""},
	{"state", read_states, "running or paused"},
	{"startedAfter", read_time, "a time such as 2026-01-31T12:00:00Z"},
	{"order", read_order, "asc or desc"},
	{"limit", read_limit, "a number from 1 to 100"},
	{"nextToken", read_token, "the X-Next-Token of an earlier page"},
};

int query_parse(struct arena *arena, const struct pairs *parameters, struct list_query *query,
		struct error *err)
{
	struct list_query read = {.template = pairs_get(parameters, "template"),
				  .limit = QUERY_PAGE_MOST};

	FOR_EACH(given, parameters)
		for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
			if (*given->value && text_equal(given->key, readers[i].name) &&
			    readers[i].read(arena, given->value, &read) < 0)
				return fail(err, "%s: expected %s", given->key,
					    readers[i].expected);
	if (!read.running && !read.paused)
		read.running = read.paused = true;
	*query = read;
	return 0;
}

int query_compare(const struct list_query *query, struct list_place a, struct list_place b)
{
	int order = a.ms == b.ms ? strcmp(a.id, b.id) : a.ms < b.ms ? -1 : 1;

	return query->ascending ? order : -order;
}

const char *query_next_token(struct arena *arena, struct list_place last)
{
	return arena_printf(arena, "%" PRIu64 ".%s", last.ms, last.id);
}
