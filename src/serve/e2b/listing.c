#include "serve/e2b/listing.h"

#include <stdlib.h>

#include "serve/e2b/describing.h"
#include "serve/e2b/query.h"

struct item {
	struct list_place place;
	const char *name;
};

struct page {
	LIST_OF(struct item);
	struct list_query query;
};

/* Its strings are copied, since what they come from may go while the page is sent. */
static void offer(struct arena *arena, struct page *page, struct list_place place, const char *name)
{
	if (!page->query.after.id || query_compare(&page->query, place, page->query.after) > 0)
		*list_add(arena, page) = (struct item){{place.ms, arena_strdup(arena, place.id)},
						       name ? arena_strdup(arena, name) : NULL};
}

static int by_place(const void *a, const void *b, void *query)
{
	return query_compare(query, ((const struct item *)a)->place,
			     ((const struct item *)b)->place);
}

static void cut(struct dialogue *dialogue, struct page *page)
{
	if (page->count)
		qsort_r(page->items, page->count, sizeof(*page->items), by_place, &page->query);
	if (page->count <= page->query.limit)
		return;
	page->count = page->query.limit;
	dialogue_add_header(dialogue, "X-Next-Token",
			    query_next_token(dialogue->arena, page->items[page->count - 1].place));
}

static bool passes(const struct list_query *query, const struct terms *terms)
{
	FOR_EACH(filter, &query->metadata)
		if (!text_equal(pairs_get(&terms->metadata, filter->key), filter->value))
			return false;
	return (terms->rest ? query->paused : query->running) &&
	       terms->started_ms >= query->started_after_ms &&
	       (!query->template || text_equal(query->template, terms->template));
}

/* Each may have 64 KiB of metadata, so they are sent one by one. */
static int send_sandboxes(struct e2b_call *call, struct page *page, struct error *err)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};
	struct core *core = call->api->core;

	FOR_EACH_TENANCY(tenancy, core)
		if (tenancy_belongs(tenancy, call->client) && passes(&page->query, &tenancy->terms))
			offer(call->dialogue->arena, page,
			      (struct list_place){tenancy->terms.started_ms, tenancy->id}, NULL);
	cut(call->dialogue, page);
	json_open_array(&json, NULL);
	FOR_EACH(item, page) {
		AUTO_RELEASE struct tenancy *tenancy =
			core_find(core, call->client, item->place.id, err);

		if (tenancy)
			describe_details(&json, call, tenancy, true);
		if (e2b_flush_json(call, &json, err) < 0)
			return -1;
	}
	json_close_array(&json);
	return e2b_flush_json(call, &json, err);
}

int listing_sandboxes(struct e2b_call *call, struct error *err)
{
	struct page page = {0};

	if (query_parse(call->dialogue->arena, &call->dialogue->parameters, &page.query, err) < 0)
		return -1;
	return send_sandboxes(call, &page, err);
}

int listing_running_sandboxes(struct e2b_call *call, struct error *err)
{
	struct page page = {0};

	if (query_parse(call->dialogue->arena, &call->dialogue->parameters, &page.query, err) < 0)
		return -1;
	page.query.paused = false;
	page.query.limit = UINT32_MAX;
	return send_sandboxes(call, &page, err);
}

int listing_snapshots(struct e2b_call *call, struct error *err)
{
	struct dialogue *dialogue = call->dialogue;
	struct json_writer json = {.text.arena = dialogue->arena};
	const char *source = dialogue_parameter(dialogue, "sandboxID");
	const char *name = dialogue_parameter(dialogue, "name");
	struct page page = {0};

	if (query_parse(dialogue->arena, &dialogue->parameters, &page.query, err) < 0)
		return -1;
	FOR_EACH_SNAPSHOT(kept, call->api->core) {
		const struct snapshot_terms *terms = &kept->terms;

		if (text_equal(terms->client, call->client) && !terms->transient &&
		    (!source || text_equal(source, terms->source)) &&
		    (!name || text_equal(name, terms->name) || text_equal(name, kept->id)))
			offer(dialogue->arena, &page, (struct list_place){terms->made_ms, kept->id},
			      terms->name);
	}
	cut(dialogue, &page);
	json_open_array(&json, NULL);
	FOR_EACH(item, &page)
		describe_snapshot(&json, item->place.id, item->name);
	json_close_array(&json);
	return e2b_answer_json(call, 200, &json);
}
