/* How lists and maps of any element lie in memory. For the decoder and the encoder alone. */
#pragma once

#include <stdalign.h>

#include "json/schema.h"

struct any_list {
	LIST_OF(char);
};

/* Where the value begins in an item: a map's comes after its key. */
static inline size_t item_value_offset(const struct json_type *type)
{
	return type->shape == JSON_SHAPE_MAP ? offsetof(struct pair, value) : 0;
}

static inline size_t item_size(const struct json_type *type)
{
	size_t alignment = type->shape == JSON_SHAPE_MAP ? alignof(struct pair) : 1;
	size_t size = item_value_offset(type) + type->element->size;

	return (size + alignment - 1) / alignment * alignment;
}
