/* Growing arrays in an arena, optional values, and tables of names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/*
 * The members of a list: "struct hooks { LIST_OF(struct hook); };". All zeroes is the empty list.
 * A list that list_add() built has a zeroed item past its end, so strings can go to execve().
 */
#define LIST_OF(type)                                                                              \
	type *items;                                                                               \
	size_t count;                                                                              \
	size_t capacity

/* Adds a zeroed item and returns its address. Earlier addresses may no longer be the list's. */
#define list_add(arena, list)                                                                      \
	((list)->items = list_grow(arena, (list)->items, (list)->count, &(list)->capacity,         \
				   sizeof(*(list)->items)),                                        \
	 &(list)->items[(list)->count++])

/* Walks a list by pointer: "FOR_EACH(hook, &hooks) run(hook);". */
#define FOR_EACH(item, list)                                                                       \
	for (__auto_type item = (list)->items; (item) && (item) < (list)->items + (list)->count;   \
	     (item)++)

/* What list_add() calls: returns `items`, or a copy of them, with room for two more. */
void *list_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
	NEVER_NULL;

struct strings {
	LIST_OF(const char *);
};

void strings_add(struct arena *arena, struct strings *list, const char *text);
struct strings strings_copy(struct arena *arena, const struct strings *list);
bool strings_contain(const struct strings *list, const char *text);

struct pair {
	const char *key;
	const char *value;
};

struct pairs {
	LIST_OF(struct pair);
};

/* The key's value, or NULL. */
const char *pairs_get(const struct pairs *list, const char *key);

/* Replaces the key's value, or adds it. */
void pairs_set(struct arena *arena, struct pairs *list, const char *key, const char *value);

/* The members of a value that may be absent. */
#define OPTIONAL(type)                                                                             \
	type value;                                                                                \
	bool set

struct optional_bool {
	OPTIONAL(bool);
};

struct optional_u32 {
	OPTIONAL(uint32_t);
};

struct optional_i64 {
	OPTIONAL(int64_t);
};

struct optional_u64 {
	OPTIONAL(uint64_t);
};

/* A row of a table that ends with a NULL name. */
struct named_value {
	const char *name;
	int value;
};

/* The row with that name, or NULL. */
const struct named_value *named_value_find(const struct named_value *table, const char *name);

/* The name of the first row with that value, or NULL. */
const char *named_value_name(const struct named_value *table, int value);
