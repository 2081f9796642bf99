/*
 * JSON written into a growing text. Any bytes come out as valid JSON that is safe on a terminal:
 * control characters are escaped, and broken UTF-8 becomes U+FFFD. Slashes stay plain.
 *
 *     struct json_writer out = {.text.arena = arena};
 *     json_open_object(&out, NULL);
 *     json_put_string(&out, "id", id);
 *     json_close_object(&out);
 *
 * `key` is the member's name inside an object, and NULL elsewhere.
 */
#pragma once

#include "json/value.h"

struct json_writer {
	struct text text;
	const char *indent; /* one level of it; NULL writes one compact line */
	unsigned depth;
	bool after_value;
};

void json_open_object(struct json_writer *out, const char *key);
void json_close_object(struct json_writer *out);
void json_open_array(struct json_writer *out, const char *key);
void json_close_array(struct json_writer *out);

/* A NULL string is written as null. */
void json_put_string(struct json_writer *out, const char *key, const char *value);
void json_put_bytes(struct json_writer *out, const char *key, const char *data, size_t size);
void json_put_i64(struct json_writer *out, const char *key, int64_t value);
void json_put_u64(struct json_writer *out, const char *key, uint64_t value);
void json_put_bool(struct json_writer *out, const char *key, bool value);

/* `spelling` must be valid JSON already. */
void json_put_raw(struct json_writer *out, const char *key, const char *spelling);

/* A parsed value, whole. */
void json_put_value(struct json_writer *out, const char *key, const struct json *value);
