#include "explain/inherited.h"

#define WHY "the policy of the run had that"

struct comparison {
	struct arena *arena;
	struct advice *advice;
};

static bool has_item(const struct json *list, const char *text)
{
	for (const struct json *item = list ? list->children : NULL; item; item = item->next)
		if (text_equal(item->text, text))
			return true;
	return false;
}

/* A saved policy leaves out what is off, so either side may be NULL. */
static void compare_setting(const struct comparison *both, const char *key, const struct json *own,
			    const struct json *usual)
{
	enum json_kind kind = (own ?: usual)->kind;

	if (kind == JSON_ARRAY) {
		for (const struct json *item = own ? own->children : NULL; item; item = item->next)
			if (item->text && !has_item(usual, item->text))
				advice_list(both->arena, both->advice, key, item->text, WHY);
	} else if (!own) {
		advice_set(both->arena, both->advice, key, kind == JSON_BOOL ? "false" : "none",
			   WHY);
	} else if (!usual || !text_equal(own->text, usual->text)) {
		advice_set(both->arena, both->advice, key, own->text, WHY);
	}
}

static void compare_group(const struct comparison *both, const char *group, const struct json *own,
			  const struct json *usual)
{
	const struct json *const sides[] = {own, usual};

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		for (const struct json *member = sides[i] ? sides[i]->children : NULL; member;
		     member = member->next) {
			const char *key = arena_printf(both->arena, "%s%s", group, member->key);
			const struct json *ours = json_member(own, member->key);
			const struct json *theirs = json_member(usual, member->key);

			if (member->kind == JSON_OBJECT)
				compare_group(both, arena_printf(both->arena, "%s.", key), ours,
					      theirs);
			else
				compare_setting(both, key, ours, theirs);
		}
	}
}

static int as_json(struct arena *arena, struct policy policy, struct json **root, struct error *err)
{
	struct text text;

	policy.name = policy.description = policy.extends = NULL;
	text = json_encode_text(arena, &policy_type, &policy, NULL);
	return json_parse_own(arena, text.data, text.length, root, err);
}

int inherited_advice(struct arena *arena, const struct policy *policy, struct advice *advice,
		     struct error *err)
{
	struct json *own, *usual;
	struct policy learn;

	if (policy_load(arena, "learn", &learn, err) < 0)
		return -1;
	policy_settle(arena, &(struct spec){0}, &learn, &(struct changes){0});
	if (as_json(arena, *policy, &own, err) < 0 || as_json(arena, learn, &usual, err) < 0)
		return -1;
	compare_group(&(struct comparison){arena, advice}, "", own, usual);
	return 0;
}
