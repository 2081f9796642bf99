#include "json/writer.h"

#include <inttypes.h>

/* How many of the leading bytes need no escape. */
static size_t plain_length(const char *data, size_t size)
{
	size_t length = 0;

	while (length < size && data[length] >= ' ' && data[length] <= '~' && data[length] != '"' &&
	       data[length] != '\\')
		length++;
	return length;
}

/* Adds one character that is not plain ASCII, and returns how many bytes it took. */
static size_t add_special(struct text *text, const char *data, size_t size)
{
	static const char shortened[] = "\"\\\n\r\t";
	const char *found = *data ? strchr(shortened, *data) : NULL;
	size_t length = utf8_character_length(data, size);
	unsigned char last = (unsigned char)data[length ? length - 1 : 0];

	if (found)
		text_printf(text, "\\%c", "\"\\nrt"[found - shortened]);
	else if (length == 0)
		text_add(text, "\\ufffd");
	else if (length == 1 || (length == 2 && *data == '\xc2' && last < 0xa0))
		text_printf(text, "\\u%04x", last);
	else
		text_add_bytes(text, data, length);
	return length ? length : 1;
}

static void add_quoted(struct text *text, const char *data, size_t size)
{
	text_add(text, "\"");
	while (size) {
		size_t length = plain_length(data, size);

		if (length)
			text_add_bytes(text, data, length);
		else
			length = add_special(text, data, size);
		data += length;
		size -= length;
	}
	text_add(text, "\"");
}

static void break_line(struct json_writer *out)
{
	if (!out->indent)
		return;
	text_add(&out->text, "\n");
	for (unsigned level = 0; level < out->depth; level++)
		text_add(&out->text, out->indent);
}

static void begin_value(struct json_writer *out, const char *key)
{
	if (out->depth) {
		if (out->after_value)
			text_add(&out->text, ",");
		break_line(out);
	}
	if (key) {
		add_quoted(&out->text, key, strlen(key));
		text_add(&out->text, out->indent ? ": " : ":");
	}
	out->after_value = true;
}

static void open_container(struct json_writer *out, const char *key, const char *bracket)
{
	json_put_raw(out, key, bracket);
	out->depth++;
	out->after_value = false;
}

static void close_container(struct json_writer *out, const char *bracket)
{
	out->depth--;
	if (out->after_value)
		break_line(out);
	text_add(&out->text, bracket);
	out->after_value = true;
}

void json_open_object(struct json_writer *out, const char *key)
{
	open_container(out, key, "{");
}

void json_close_object(struct json_writer *out)
{
	close_container(out, "}");
}

void json_open_array(struct json_writer *out, const char *key)
{
	open_container(out, key, "[");
}

void json_close_array(struct json_writer *out)
{
	close_container(out, "]");
}

void json_put_raw(struct json_writer *out, const char *key, const char *spelling)
{
	begin_value(out, key);
	text_add(&out->text, spelling);
}

void json_put_bytes(struct json_writer *out, const char *key, const char *data, size_t size)
{
	begin_value(out, key);
	add_quoted(&out->text, data, size);
}

void json_put_string(struct json_writer *out, const char *key, const char *value)
{
	if (value)
		json_put_bytes(out, key, value, strlen(value));
	else
		json_put_raw(out, key, "null");
}

void json_put_i64(struct json_writer *out, const char *key, int64_t value)
{
	begin_value(out, key);
	text_printf(&out->text, "%" PRId64, value);
}

void json_put_u64(struct json_writer *out, const char *key, uint64_t value)
{
	begin_value(out, key);
	text_printf(&out->text, "%" PRIu64, value);
}

void json_put_bool(struct json_writer *out, const char *key, bool value)
{
	json_put_raw(out, key, value ? "true" : "false");
}

void json_put_value(struct json_writer *out, const char *key, const struct json *value)
{
	bool is_object = value->kind == JSON_OBJECT;

	if (is_object || value->kind == JSON_ARRAY) {
		open_container(out, key, is_object ? "{" : "[");
		for (const struct json *child = value->children; child; child = child->next)
			json_put_value(out, child->key, child);
		close_container(out, is_object ? "}" : "]");
	} else if (value->kind == JSON_STRING) {
		json_put_bytes(out, key, value->text, value->length);
	} else {
		json_put_raw(out, key, value->text);
	}
}
