#include "base/list.h"

#include <string.h>

void *list_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
	void *grown;

	if (items && count + 2 <= *capacity) {
		memset((char *)items + count * item_size, 0, 2 * item_size);
		return items;
	}
	*capacity = 2 * count + 4;
	grown = arena_array(arena, *capacity, item_size);
	if (items)
		memcpy(grown, items, count * item_size);
	return grown;
}

void strings_add(struct arena *arena, struct strings *list, const char *text)
{
	*list_add(arena, list) = text;
}

struct strings strings_copy(struct arena *arena, const struct strings *list)
{
	struct strings copy = {0};

	FOR_EACH(item, list)
		strings_add(arena, &copy, arena_strdup(arena, *item));
	return copy;
}

bool strings_contain(const struct strings *list, const char *text)
{
	FOR_EACH(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

static struct pair *find_pair(const struct pairs *list, const char *key)
{
	FOR_EACH(pair, list)
		if (strcmp(pair->key, key) == 0)
			return pair;
	return NULL;
}

const char *pairs_get(const struct pairs *list, const char *key)
{
	const struct pair *pair = find_pair(list, key);

	return pair ? pair->value : NULL;
}

void pairs_set(struct arena *arena, struct pairs *list, const char *key, const char *value)
{
	struct pair *pair = find_pair(list, key);

	if (!pair)
		pair = list_add(arena, list);
	*pair = (struct pair){key, value};
}

const struct named_value *named_value_find(const struct named_value *table, const char *name)
{
	for (; table->name; table++)
		if (strcmp(table->name, name) == 0)
			return table;
	return NULL;
}

const char *named_value_name(const struct named_value *table, int value)
{
	for (; table->name; table++)
		if (table->value == value)
			return table->name;
	return NULL;
}
