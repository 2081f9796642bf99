#include "json/layout.h"

static bool is_empty(const struct json_type *type, const char *in)
{
	struct any_list list;

	switch (type->shape) {
	case JSON_SHAPE_OPTIONAL:
		return !in[type->element->size];
	case JSON_SHAPE_LIST:
	case JSON_SHAPE_MAP:
		memcpy(&list, in, sizeof(list));
		return list.count == 0;
	case JSON_SHAPE_STRUCT:
		for (const struct json_field *field = type->fields; field->key; field++)
			if (!is_empty(field->type, in + field->offset))
				return false;
		return true;
	default:
		for (size_t i = 0; i < type->size; i++)
			if (in[i])
				return false;
		return true;
	}
}

static void encode_integer(struct json_writer *out, const char *key, const struct json_type *type,
			   const void *in)
{
	bool narrow = type->size == sizeof(uint32_t);

	if (type->min < 0)
		json_put_i64(out, key, narrow ? *(const int32_t *)in : *(const int64_t *)in);
	else
		json_put_u64(out, key, narrow ? *(const uint32_t *)in : *(const uint64_t *)in);
}

static void encode_struct(struct json_writer *out, const char *key, const struct json_type *type,
			  const char *in)
{
	json_open_object(out, key);
	for (const struct json_field *field = type->fields; field->key; field++)
		if ((field->flags & (JSON_REQUIRED | JSON_ALWAYS)) ||
		    !is_empty(field->type, in + field->offset))
			json_encode(out, field->key, field->type, in + field->offset);
	json_close_object(out);
}

static void encode_items(struct json_writer *out, const char *key, const struct json_type *type,
			 const void *in)
{
	bool is_map = type->shape == JSON_SHAPE_MAP;
	struct any_list list;

	memcpy(&list, in, sizeof(list));
	(is_map ? json_open_object : json_open_array)(out, key);
	for (size_t i = 0; i < list.count; i++) {
		const char *item = list.items + i * item_size(type);
		const char *item_key = NULL;

		if (is_map)
			memcpy(&item_key, item, sizeof(item_key));
		json_encode(out, item_key, type->element, item + item_value_offset(type));
	}
	(is_map ? json_close_object : json_close_array)(out);
}

void json_encode(struct json_writer *out, const char *key, const struct json_type *type,
		 const void *in)
{
	switch (type->shape) {
	case JSON_SHAPE_BOOL:
		json_put_bool(out, key, *(const bool *)in);
		break;
	case JSON_SHAPE_STRING:
		json_put_string(out, key, *(const char *const *)in);
		break;
	case JSON_SHAPE_INTEGER:
		encode_integer(out, key, type, in);
		break;
	case JSON_SHAPE_ENUM:
		json_put_string(out, key, named_value_name(type->names, *(const int *)in));
		break;
	case JSON_SHAPE_STRUCT:
		encode_struct(out, key, type, in);
		break;
	case JSON_SHAPE_POINTER:
	case JSON_SHAPE_OPTIONAL:
		if (is_empty(type, in))
			json_put_raw(out, key, "null");
		else
			json_encode(out, key, type->element,
				    type->shape == JSON_SHAPE_POINTER ? *(void *const *)in : in);
		break;
	case JSON_SHAPE_LIST:
	case JSON_SHAPE_MAP:
		encode_items(out, key, type, in);
		break;
	case JSON_SHAPE_CUSTOM:
		type->encode(out, key, in);
		break;
	}
}

struct text json_encode_text(struct arena *arena, const struct json_type *type, const void *in,
			     const char *indent)
{
	struct json_writer out = {.text.arena = arena, .indent = indent};

	json_encode(&out, NULL, type, in);
	return out.text;
}
