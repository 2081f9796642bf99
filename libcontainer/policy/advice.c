#include "policy/advice.h"

#include "base/number.h"
#include "policy/policy.h"

static void add(struct arena *arena, struct advice *advice, struct opening opening)
{
	FOR_EACH(known, advice) {
		if (!text_equal(known->key, opening.key))
			continue;
		if (text_equal(known->value, opening.value))
			return;
		if (!opening.listed) {
			*known = opening;
			return;
		}
	}
	*list_add(arena, advice) = opening;
}

void advice_list(struct arena *arena, struct advice *advice, const char *key, const char *item,
		 const char *why)
{
	add(arena, advice, (struct opening){key, item, true, why});
}

void advice_set(struct arena *arena, struct advice *advice, const char *key, const char *value,
		const char *why)
{
	add(arena, advice, (struct opening){key, value, false, why});
}

void advice_merge(struct arena *arena, struct advice *into, const struct advice *from)
{
	FOR_EACH(opening, from)
		add(arena, into, *opening);
}

const struct opening *advice_find(const struct advice *advice, const char *key)
{
	FOR_EACH(opening, advice)
		if (text_equal(opening->key, key))
			return opening;
	return NULL;
}

/* "mounts" for "mounts.allow_types"; NULL for a key outside the groups. */
static const char *group_of(struct arena *arena, const char *key)
{
	const char *dot = strchr(key, '.');

	return dot ? arena_copy(arena, key, (size_t)(dot - key)) : NULL;
}

static void put_scalar(struct json_writer *out, const char *name, const char *value)
{
	uint64_t count;

	if (text_equal(value, "true") || text_equal(value, "false") || text_equal(value, "[]"))
		json_put_raw(out, name, value);
	else if (parse_u64(value, &count))
		json_put_u64(out, name, count);
	else
		json_put_string(out, name, value);
}

/* `inherited` is the object of the base policy that holds the key, if it has one. */
static void put_setting(struct json_writer *out, const struct advice *advice,
			const struct opening *first, const struct json *inherited)
{
	const char *dot = strchr(first->key, '.');
	const char *name = dot ? dot + 1 : first->key;
	const struct json *list = json_member(inherited, name);
	struct strings items = {0};

	if (!first->listed) {
		put_scalar(out, name, first->value);
		return;
	}
	for (const struct json *item = list ? list->children : NULL; item; item = item->next)
		strings_add(out->text.arena, &items, item->text);
	FOR_EACH(opening, advice)
		if (text_equal(opening->key, first->key) &&
		    !strings_contain(&items, opening->value))
			strings_add(out->text.arena, &items, opening->value);
	json_encode(out, name, &json_strings, &items);
}

/* Writes each key of the group once. With a NULL group, those that are in none. */
static void put_group(struct json_writer *out, const struct advice *advice, const char *group,
		      const struct json *inherited)
{
	FOR_EACH(opening, advice)
		if (opening == advice_find(advice, opening->key) &&
		    text_equal(group_of(out->text.arena, opening->key), group))
			put_setting(out, advice, opening, inherited);
}

const char *advice_policy(struct arena *arena, const struct policy *base,
			  const struct advice *advice, const char *indent)
{
	const struct text saved = json_encode_text(arena, &policy_type, base, NULL);
	struct json_writer out = {.text.arena = arena, .indent = indent};
	struct json *inherited = NULL;
	struct strings groups = {0};
	struct error impossible;

	json_parse_own(arena, saved.data, saved.length, &inherited, &impossible);
	json_open_object(&out, NULL);
	json_put_u64(&out, "version", POLICY_FORMAT_VERSION);
	json_put_string(&out, "extends", base->name);
	put_group(&out, advice, NULL, inherited);
	FOR_EACH(opening, advice) {
		const char *group = group_of(arena, opening->key);

		if (!group || strings_contain(&groups, group))
			continue;
		strings_add(arena, &groups, group);
		json_open_object(&out, group);
		put_group(&out, advice, group, json_member(inherited, group));
		json_close_object(&out);
	}
	json_close_object(&out);
	return text_string(&out.text);
}
