/*
 * C structures read from and written to JSON through tables, so that each format is described
 * once. Types are exact: "1000" is no number, 1.0 no integer, and no string holds a NUL.
 *
 *     static const struct json_field root_fields[] = {
 *             JSON_FIELD(struct root, path, "path", json_string, JSON_REQUIRED),
 *             JSON_FIELD(struct root, readonly, "readonly", json_bool),
 *             {0},
 *     };
 *     static const struct json_type root_type = JSON_STRUCT(struct root, root_fields);
 *
 * As in Go, where most OCI documents come from, a key matches in either case, and a field that is
 * null or "" is absent. Absent fields keep what the structure held, which lets one document
 * extend another; fields that are all zeroes are not written.
 */
#pragma once

#include "json/writer.h"

enum json_shape {
	JSON_SHAPE_BOOL,
	JSON_SHAPE_INTEGER,
	JSON_SHAPE_STRING,
	JSON_SHAPE_ENUM,     /* an int, named by a string */
	JSON_SHAPE_STRUCT,   /* an object with known keys */
	JSON_SHAPE_POINTER,  /* to an element; NULL when absent */
	JSON_SHAPE_OPTIONAL, /* OPTIONAL(element) */
	JSON_SHAPE_LIST,     /* LIST_OF(element) */
	JSON_SHAPE_MAP,	     /* LIST_OF(struct { const char *key; element value; }) */
	JSON_SHAPE_CUSTOM,
};

struct json_type {
	enum json_shape shape;
	size_t size; /* of the C type */
	union {
		struct {
			int64_t min;
			uint64_t max;
		};
		struct {
			const char *noun; /* for "invalid NOUN: x" */
			const struct named_value *names;
		};
		struct {
			const struct json_field *fields;
			bool closed; /* an unknown key is an error, which names the nearest */
		};
		const struct json_type *element;
		struct {
			/* Fails through fail_at(). */
			int (*decode)(struct arena *arena, const struct json *value, void *out,
				      struct error *err);
			void (*encode)(struct json_writer *out, const char *key, const void *in);
		};
	};
};

enum { JSON_REQUIRED = 1, JSON_ALWAYS = 2 /* written even when zero */ };

struct json_field {
	const char *key;
	const struct json_type *type;
	uint32_t offset;
	uint32_t size;
	unsigned flags;
};

/* clang-format off */
#define JSON_FIELD(c_type, member, name, json, ...) \
	{.key = (name), .type = &(json), .offset = offsetof(c_type, member), \
	 .size = sizeof(__typeof__(((c_type *)0)->member)), __VA_ARGS__}

#define JSON_INTEGER(c_type, least, most) \
	{.shape = JSON_SHAPE_INTEGER, .size = sizeof(c_type), .min = (least), .max = (most)}
#define JSON_ENUM(what, table) \
	{.shape = JSON_SHAPE_ENUM, .size = sizeof(int), .noun = (what), .names = (table)}
#define JSON_STRUCT(c_type, table) \
	{.shape = JSON_SHAPE_STRUCT, .size = sizeof(c_type), .fields = (table)}
#define JSON_CLOSED_STRUCT(c_type, table) \
	{.shape = JSON_SHAPE_STRUCT, .size = sizeof(c_type), .fields = (table), .closed = true}
#define JSON_POINTER(json) \
	{.shape = JSON_SHAPE_POINTER, .size = sizeof(void *), .element = &(json)}
#define JSON_OPTIONAL(c_type, json) \
	{.shape = JSON_SHAPE_OPTIONAL, .size = sizeof(c_type), .element = &(json)}
#define JSON_LIST(json) \
	{.shape = JSON_SHAPE_LIST, .size = sizeof(struct strings), .element = &(json)}
#define JSON_MAP(json) \
	{.shape = JSON_SHAPE_MAP, .size = sizeof(struct pairs), .element = &(json)}
#define JSON_CUSTOM(c_type, decoder, encoder) \
	{.shape = JSON_SHAPE_CUSTOM, .size = sizeof(c_type), .decode = (decoder), .encode = (encoder)}
/* clang-format on */

extern const struct json_type json_bool, json_string, json_strings, json_pairs;
extern const struct json_type json_i32, json_u32, json_i64, json_u64;
extern const struct json_type json_optional_bool, json_optional_u32, json_optional_i64,
	json_optional_u64;

/* Errors begin with the JSON path. After one, `out` may be partly filled. */
int json_decode(struct arena *arena, const struct json *value, const struct json_type *type,
		void *out, struct error *err);

/* Parses and decodes. */
int json_decode_text(struct arena *arena, const char *data, size_t size,
		     const struct json_type *type, void *out, struct error *err);

/* The same for a file. Errors begin with its path. */
int json_decode_file(struct arena *arena, int dir, const char *path, const struct json_type *type,
		     void *out, struct error *err);

void json_encode(struct json_writer *out, const char *key, const struct json_type *type,
		 const void *in);

/* A whole document. `indent` is as in struct json_writer. */
struct text json_encode_text(struct arena *arena, const struct json_type *type, const void *in,
			     const char *indent);
