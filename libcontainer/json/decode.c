#include <assert.h>
#include <inttypes.h>
#include <strings.h>

#include "base/number.h"
#include "json/layout.h"

static int expect(const struct json *value, enum json_kind kind, struct error *err)
{
	static const char *const kinds[] = {
		[JSON_NULL] = "null",	    [JSON_BOOL] = "a boolean", [JSON_NUMBER] = "a number",
		[JSON_STRING] = "a string", [JSON_ARRAY] = "an array", [JSON_OBJECT] = "an object",
	};

	if (value->kind != kind)
		return fail_at(value, err, "expected %s, found %s", kinds[kind],
			       kinds[value->kind]);
	if (kind == JSON_STRING && strlen(value->text) != value->length)
		return fail_at(value, err, "the string contains a NUL byte");
	return 0;
}

static int decode_integer(const struct json *value, const struct json_type *type, void *out,
			  struct error *err)
{
	uint64_t bits = 0;
	int64_t negative = 0;
	bool in_range;

	if (expect(value, JSON_NUMBER, err) < 0)
		return -1;
	if (value->text[0] == '-') {
		in_range = parse_i64(value->text, &negative) && negative >= type->min;
		bits = (uint64_t)negative;
	} else {
		in_range = parse_u64(value->text, &bits) && bits <= type->max &&
			   (type->min <= 0 || bits >= (uint64_t)type->min);
	}
	if (!in_range)
		return fail_at(value, err,
			       "%.40s is out of range: expected an integer from %" PRId64
			       " to %" PRIu64,
			       value->text, type->min, type->max);
	assert(type->size == sizeof(uint32_t) || type->size == sizeof(uint64_t));
	if (type->size == sizeof(uint32_t))
		*(uint32_t *)out = (uint32_t)bits;
	else
		*(uint64_t *)out = bits;
	return 0;
}

static int decode_enum(struct arena *arena, const struct json *value, const struct json_type *type,
		       int *out, struct error *err)
{
	const struct named_value *row;
	struct strings names = {0};

	if (expect(value, JSON_STRING, err) < 0)
		return -1;
	row = named_value_find(type->names, value->text);
	if (row) {
		*out = row->value;
		return 0;
	}
	for (row = type->names; row->name; row++)
		strings_add(arena, &names, row->name);
	return fail_at(value, err, "invalid %s: %.100s (the nearest is %s)", type->noun,
		       value->text, text_nearest(&names, value->text));
}

static int refuse_unknown_key(struct arena *arena, const struct json *member,
			      const struct json_field *field, struct error *err)
{
	struct strings keys = {0};

	for (; field->key; field++)
		strings_add(arena, &keys, field->key);
	return fail_at(member, err, "unknown key; the nearest is \"%s\"",
		       text_nearest(&keys, member->key));
}

/* Go writes "" for a choice that was not made. In a closed struct that is a mistake. */
static bool is_absent(const struct json *member, const struct json_type *type, bool closed)
{
	if (member->kind == JSON_NULL)
		return true;
	return member->kind == JSON_STRING && member->length == 0 &&
	       (type->shape == JSON_SHAPE_STRING || (type->shape == JSON_SHAPE_ENUM && !closed));
}

static int decode_struct(struct arena *arena, const struct json *value,
			 const struct json_type *type, char *out, struct error *err)
{
	const struct json_field *field;
	uint64_t present = 0;

	if (expect(value, JSON_OBJECT, err) < 0)
		return -1;
	for (const struct json *member = value->children; member; member = member->next) {
		for (field = type->fields; field->key; field++)
			if ((type->closed ? strcmp : strcasecmp)(field->key, member->key) == 0)
				break;
		if (!field->key && type->closed)
			return refuse_unknown_key(arena, member, type->fields, err);
		if (!field->key || is_absent(member, field->type, type->closed))
			continue;
		assert(field->size == field->type->size && field - type->fields < 64);
		/* Objects under "cpu" and "CPU" merge, as in Go; two values would be ambiguous. */
		if ((present >> (field - type->fields) & 1) &&
		    field->type->shape != JSON_SHAPE_STRUCT)
			return fail_at(member, err, "duplicate key \"%s\"", field->key);
		present |= (uint64_t)1 << (field - type->fields);
		if (json_decode(arena, member, field->type, out + field->offset, err) < 0)
			return -1;
	}
	for (field = type->fields; field->key; field++, present >>= 1)
		if ((field->flags & JSON_REQUIRED) && !(present & 1))
			return fail_at(value, err, "\"%s\" is missing or empty", field->key);
	return 0;
}

static int decode_items(struct arena *arena, const struct json *value, const struct json_type *type,
			void *out, struct error *err)
{
	bool is_map = type->shape == JSON_SHAPE_MAP;
	struct any_list list = {0};

	if (expect(value, is_map ? JSON_OBJECT : JSON_ARRAY, err) < 0)
		return -1;
	list.capacity = (size_t)value->length + 1;
	list.items = arena_array(arena, list.capacity, item_size(type));
	for (const struct json *child = value->children; child; child = child->next) {
		char *item = list.items + list.count * item_size(type);

		if (is_map && child->kind == JSON_NULL)
			continue;
		if (is_map)
			memcpy(item, &child->key, sizeof(child->key));
		if (json_decode(arena, child, type->element, item + item_value_offset(type), err) <
		    0)
			return -1;
		list.count++;
	}
	memcpy(out, &list, sizeof(list));
	return 0;
}

static int decode_pointer(struct arena *arena, const struct json *value,
			  const struct json_type *element, void *out, struct error *err)
{
	void *target;

	memcpy(&target, out, sizeof(target));
	target = target ? arena_copy(arena, target, element->size)
			: arena_array(arena, 1, element->size);
	memcpy(out, &target, sizeof(target));
	return json_decode(arena, value, element, target, err);
}

int json_decode(struct arena *arena, const struct json *value, const struct json_type *type,
		void *out, struct error *err)
{
	switch (type->shape) {
	case JSON_SHAPE_BOOL:
		if (expect(value, JSON_BOOL, err) < 0)
			return -1;
		*(bool *)out = value->text[0] == 't';
		return 0;
	case JSON_SHAPE_STRING:
		if (expect(value, JSON_STRING, err) < 0)
			return -1;
		*(const char **)out = value->text;
		return 0;
	case JSON_SHAPE_INTEGER:
		return decode_integer(value, type, out, err);
	case JSON_SHAPE_ENUM:
		return decode_enum(arena, value, type, out, err);
	case JSON_SHAPE_STRUCT:
		return decode_struct(arena, value, type, out, err);
	case JSON_SHAPE_POINTER:
		return decode_pointer(arena, value, type->element, out, err);
	case JSON_SHAPE_OPTIONAL:
		*((bool *)out + type->element->size) = true;
		return json_decode(arena, value, type->element, out, err);
	case JSON_SHAPE_LIST:
	case JSON_SHAPE_MAP:
		return decode_items(arena, value, type, out, err);
	case JSON_SHAPE_CUSTOM:
		break;
	}
	return type->decode(arena, value, out, err);
}

int json_decode_text(struct arena *arena, const char *data, size_t size,
		     const struct json_type *type, void *out, struct error *err)
{
	struct json *root;

	if (json_parse(arena, data, size, &root, err) < 0)
		return -1;
	return json_decode(arena, root, type, out, err);
}

int json_decode_file(struct arena *arena, int dir, const char *path, const struct json_type *type,
		     void *out, struct error *err)
{
	struct json *root;

	if (json_parse_file(arena, dir, path, &root, err) < 0)
		return -1;
	if (json_decode(arena, root, type, out, err) < 0)
		return fail_context(err, "%s", path);
	return 0;
}
