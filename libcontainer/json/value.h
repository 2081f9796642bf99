/*
 * JSON read strictly into a tree. A byte order mark and any white space are fine; comments,
 * trailing commas, duplicate keys, broken UTF-8 and lone surrogates are errors. Time and memory
 * are linear.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

#define JSON_MAX_BYTES ((size_t)8 << 20)
#define JSON_MAX_DEPTH 64
#define JSON_MAX_VALUES 131072

enum json_kind { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
	enum json_kind kind;
	uint32_t length;  /* bytes of the text, or the count of children */
	const char *text; /* a string's value, which may hold NUL; else the spelling of a scalar */
	const char *key;  /* for a member of an object */
	struct json *parent;
	struct json *children;
	struct json *next;
};

/* A syntax error gives its line and column, and never quotes the input. */
int json_parse(struct arena *arena, const char *data, size_t size, struct json **root,
	       struct error *err);

/* The same for what we wrote from a config, which may be this many times as large as that. */
#define JSON_OWN_FACTOR 8
int json_parse_own(struct arena *arena, const char *data, size_t size, struct json **root,
		   struct error *err);

/* The same for a file. Errors begin with its path. */
int json_parse_file(struct arena *arena, int dir, const char *path, struct json **root,
		    struct error *err);

/* An object's member; NULL when there is none, or `object` is NULL or no object. */
const struct json *json_member(const struct json *object, const char *key);

/* Puts the value's path, such as "mounts[3].options[0]: ", before the error's text. */
void json_locate_error(const struct json *value, struct error *err);

/* For "return fail_at(value, err, ...)". */
#define fail_at(value, err, ...)                                                                   \
	(error_set(err, EINVAL, __VA_ARGS__), json_locate_error(value, err), -1)
