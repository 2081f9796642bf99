#include "serve/common/fields.h"

#include <inttypes.h>

#include "base/number.h"

void fields_add(struct text *out, const char *key, const char *value)
{
	if (!value)
		return;
	text_add_bytes(out, key, strlen(key) + 1);
	text_add_bytes(out, value, strlen(value) + 1);
}

void fields_add_number(struct text *out, const char *key, uint64_t value)
{
	text_printf(out, "%s%c%" PRIu64 "%c", key, 0, value, 0);
}

void fields_add_each(struct text *out, const char *key, const struct strings *values)
{
	FOR_EACH(value, values)
		fields_add(out, key, *value);
}

void fields_add_pairs(struct text *out, const char *key, const struct pairs *values)
{
	FOR_EACH(pair, values)
		text_printf(out, "%s%c%s=%s%c", key, 0, pair->key, pair->value ?: "", 0);
}

int fields_parse(struct arena *arena, const char *data, size_t size, struct pairs *fields,
		 struct error *err)
{
	const char *at = arena_copy(arena, data, size);
	const char *end = at + size;
	struct pairs read = {0};

	while (at < end) {
		const char *value = at + strlen(at) + 1;

		if (value >= end || value + strlen(value) == end)
			return fail_code(err, EPROTO, "a field is cut short");
		*list_add(arena, &read) = (struct pair){at, value};
		at = value + strlen(value) + 1;
	}
	*fields = read;
	return 0;
}

uint64_t fields_number(const struct pairs *fields, const char *key)
{
	uint64_t number = 0;

	parse_u64(pairs_get(fields, key) ?: "", &number);
	return number;
}

struct strings fields_each(struct arena *arena, const struct pairs *fields, const char *key)
{
	struct strings values = {0};

	FOR_EACH(field, fields)
		if (text_equal(field->key, key))
			strings_add(arena, &values, field->value);
	return values;
}

struct pairs fields_pairs(struct arena *arena, const struct pairs *fields, const char *key)
{
	struct pairs values = {0};

	FOR_EACH(field, fields) {
		const char *sign = strchr(field->value, '=');

		if (sign && text_equal(field->key, key))
			*list_add(arena, &values) = (struct pair){
				arena_copy(arena, field->value, (size_t)(sign - field->value)),
				sign + 1};
	}
	return values;
}
