/* The query of a list of workspaces or snapshots: its filters, its order and its page. */
#pragma once

#include "base/text.h"

#define QUERY_PAGE_MOST 100

/* A place in a list, which is sorted by these. It stays valid when its item has gone. */
struct list_place {
	uint64_t ms;
	const char *id;
};

struct list_query {
	bool running, paused;
	struct pairs metadata;
	const char *template;
	uint64_t started_after_ms;
	bool ascending;
	struct list_place after; /* its id is NULL for the first page */
	uint32_t limit;
};

int query_parse(struct arena *arena, const struct pairs *parameters, struct list_query *query,
		struct error *err);

/* In the query's order, as strcmp() does. */
int query_compare(const struct list_query *query, struct list_place a, struct list_place b);

/* For the page that follows that place. */
const char *query_next_token(struct arena *arena, struct list_place last);
