/*
 * The JSON and the queries of E2B's protocol; the fields that the root side reads from the front;
 * and the records that the front reads from a workspace. Whatever is shown of one is valid JSON.
 */
#include "serve/common/fields.h"
#include "serve/e2b/entries.h"
#include "serve/e2b/process_messages.h"
#include "serve/e2b/query.h"
#include "serve/e2b/wishes.h"
#include "target.h"

/* What is accepted must come back from its label after a restart. */
static void try_wish(struct arena *arena, const struct text *body, struct error *err)
{
	struct terms terms = {0, "client", "base", "user", "token", "token"};
	struct core core = {.tenancies = TAILQ_HEAD_INITIALIZER(core.tenancies)};
	struct tenancy *tenancy;
	const char *label;
	struct wish wish;

	wishes_read_network(arena, body, &wish, err);
	if (wishes_read_sandbox(arena, body, &wish, err) < 0)
		return;
	terms.metadata = wish.metadata;
	terms.env = wish.env;
	terms.hosts = wish.hosts;
	label = terms_label(arena, &terms, err);
	if (!label)
		return;
	tenancy = core_add(&core, "id", label, err);
	assert(tenancy && text_equal(terms_label(arena, &tenancy->terms, err), label));
	core_drop(tenancy);
}

static void try_fields(struct arena *arena, const char *data, size_t size, struct error *err)
{
	struct json_writer json = {.text.arena = arena};
	struct text again = {.arena = arena};
	struct list_query query;
	struct file_entry entry;
	struct pairs fields;
	struct json *parsed;

	if (fields_parse(arena, data, size, &fields, err) < 0)
		return;
	FOR_EACH(field, &fields)
		fields_add(&again, field->key, field->value);
	assert(again.length == size && memcmp(text_string(&again), data, size) == 0);
	if (query_parse(arena, &fields, &query, err) == 0)
		assert(query.limit && query.limit <= QUERY_PAGE_MOST);
	if (file_entry_parse(arena, data, size, &entry, err) < 0)
		return;
	entry_put_change(&json, NULL, &entry, true);
	assert(json_parse(arena, json.text.data, json.text.length, &parsed, err) == 0 ||
	       entry.metadata.count > 1);
}

/* So that seeds can be lines of text, "|" stands for a NUL in fields. */
FUZZ_TARGET
{
	const struct json_type *types[] = {&start_request_type, &process_request_type,
					   &input_event_type, &file_request_type};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		json_decode_text(arena, text, size, types[i], arena_array(arena, 1, types[i]->size),
				 err);
	try_wish(arena, &(struct text){.data = text, .length = size}, err);
	for (char *bar; (bar = memchr(text, '|', size));)
		*bar = '\0';
	try_fields(arena, text, size, err);
}
