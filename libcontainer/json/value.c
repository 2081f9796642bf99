#include "json/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/file.h"
#include "base/number.h"

/* yajl's callbacks build the tree. Its own tree loses large numbers and overflows the stack. */
struct builder {
	struct arena *arena;
	struct error *err;
	struct json *root;
	struct json *open;  /* the array or object being filled */
	struct json **tail; /* where the next value is linked */
	const char *key;    /* of the next value */
	size_t depth;
	size_t values;
	size_t most_values;
};

enum { STOP, GO_ON };

static struct json *add_value(struct builder *builder, enum json_kind kind)
{
	struct json *value;

	if (++builder->values > builder->most_values) {
		error_set(builder->err, E2BIG, "more than %zu values", builder->most_values);
		return NULL;
	}
	value = arena_new(builder->arena, struct json);
	*value = (struct json){.kind = kind, .key = builder->key, .parent = builder->open};
	if (builder->open)
		builder->open->length++;
	*builder->tail = value;
	builder->tail = &value->next;
	builder->key = NULL;
	return value;
}

static int add_scalar(struct builder *builder, enum json_kind kind, const void *text, size_t length)
{
	struct json *value = add_value(builder, kind);

	if (!value)
		return STOP;
	value->text = arena_copy(builder->arena, text, length);
	value->length = (uint32_t)length;
	return GO_ON;
}

static int on_null(void *builder)
{
	return add_scalar(builder, JSON_NULL, "null", 4);
}

static int on_boolean(void *builder, int truth)
{
	return add_scalar(builder, JSON_BOOL, truth ? "true" : "false", truth ? 4 : 5);
}

static int on_number(void *builder, const char *text, size_t length)
{
	return add_scalar(builder, JSON_NUMBER, text, length);
}

/* yajl lets overlong forms and surrogates through, which a record could not hold unchanged. */
static bool check_utf8(struct builder *builder, const unsigned char *text, size_t length)
{
	for (size_t at = 0, step; at < length; at += step) {
		step = text[at] < 0x80
			       ? 1
			       : utf8_character_length((const char *)text + at, length - at);
		if (!step) {
			error_set(builder->err, EINVAL, "a string is not valid UTF-8");
			if (builder->open)
				json_locate_error(builder->open, builder->err);
			return false;
		}
	}
	return true;
}

static int on_string(void *builder, const unsigned char *text, size_t length)
{
	return check_utf8(builder, text, length) ? add_scalar(builder, JSON_STRING, text, length)
						 : STOP;
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct builder *builder = context;

	if (memchr(text, '\0', length)) {
		error_set(builder->err, EINVAL, "a key contains a NUL byte");
		json_locate_error(builder->open, builder->err);
		return STOP;
	}
	builder->key = arena_copy(builder->arena, text, length);
	return check_utf8(builder, text, length) ? GO_ON : STOP;
}

static int open_container(struct builder *builder, enum json_kind kind)
{
	if (++builder->depth > JSON_MAX_DEPTH) {
		error_set(builder->err, E2BIG, "nested more than %d levels deep", JSON_MAX_DEPTH);
		return STOP;
	}
	builder->open = add_value(builder, kind);
	if (!builder->open)
		return STOP;
	builder->tail = &builder->open->children;
	return GO_ON;
}

static int on_object(void *builder)
{
	return open_container(builder, JSON_OBJECT);
}

static int on_array(void *builder)
{
	return open_container(builder, JSON_ARRAY);
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp((*(const struct json *const *)a)->key, (*(const struct json *const *)b)->key);
}

static const struct json *find_duplicate(struct arena *arena, const struct json *object)
{
	const struct json *few[32];
	const struct json **members =
		object->length <= ARRAY_SIZE(few)
			? few
			: arena_array(arena, object->length, sizeof(*members));
	size_t count = 0;

	for (const struct json *member = object->children; member; member = member->next)
		members[count++] = member;
	qsort(members, count, sizeof(*members), compare_keys);
	for (size_t i = 1; i < count; i++)
		if (compare_keys(&members[i - 1], &members[i]) == 0)
			return members[i];
	return NULL;
}

static int on_close(void *context)
{
	struct builder *builder = context;
	struct json *closed = builder->open;
	const struct json *duplicate =
		closed->kind == JSON_OBJECT ? find_duplicate(builder->arena, closed) : NULL;

	if (duplicate) {
		error_set(builder->err, EINVAL, "duplicate key \"%s\"", duplicate->key);
		json_locate_error(duplicate, builder->err);
		return STOP;
	}
	builder->depth--;
	builder->tail = &closed->next;
	builder->open = closed->parent;
	return GO_ON;
}

/* yajl does not check what it allocates. */
static void *reallocate(void *context, void *memory, size_t size)
{
	(void)context;
	memory = realloc(memory, size ? size : 1);
	if (!memory)
		out_of_memory();
	return memory;
}

static void *allocate(void *context, size_t size)
{
	return reallocate(context, NULL, size);
}

static void release(void *context, void *memory)
{
	(void)context;
	free(memory);
}

/* Names the two slips that people make in files they edit, and moves `offset` to the slip. */
static const char *name_slip(const char *data, size_t size, size_t *offset)
{
	size_t before = *offset;

	if (*offset >= size)
		return "the input ends too early";
	if (data[*offset] == '/' || data[*offset] == '#')
		return "JSON allows no comments";
	if (data[*offset] != '}' && data[*offset] != ']')
		return NULL;
	while (before > 0 && isspace((unsigned char)data[before - 1]))
		before--;
	if (before == 0 || data[before - 1] != ',')
		return NULL;
	*offset = before - 1;
	return "JSON allows no trailing comma";
}

static int fail_at_offset(const char *data, size_t offset, const char *cause, struct error *err)
{
	size_t column = 1;
	size_t line = 1;

	for (size_t i = 0; i < offset; i++) {
		line += data[i] == '\n';
		column = data[i] == '\n' ? 1 : column + ((data[i] & 0xc0) != 0x80);
	}
	return fail(err, "line %zu, column %zu: %.*s", line, column, (int)strcspn(cause, "\n"),
		    cause);
}

static void describe_syntax_error(yajl_handle parser, const char *data, size_t size, size_t offset,
				  struct error *err)
{
	unsigned char *message = yajl_get_error(parser, 0, NULL, 0);
	const char *cause = name_slip(data, size, &offset);

	if (size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0))
		cause = "the text is UTF-16; save it as UTF-8";
	fail_at_offset(data, offset, cause ?: (const char *)message, err);
	yajl_free_error(parser, message);
}

/* Where the parser stopped: it has taken the offending byte, unless that was a slash. */
static size_t error_offset(yajl_handle parser, const char *data, size_t size)
{
	size_t taken = yajl_get_bytes_consumed(parser);

	return taken == 0 || (taken < size && data[taken] == '/' && data[taken - 1] != '/')
		       ? taken
		       : taken - 1;
}

#define UNICODE_ESCAPE_LENGTH 6

enum surrogate { NO_SURROGATE, FIRST_HALF, SECOND_HALF };

static enum surrogate escaped_surrogate(const char *data, size_t size, size_t at)
{
	if (at + UNICODE_ESCAPE_LENGTH > size || data[at] != '\\' || data[at + 1] != 'u' ||
	    tolower((unsigned char)data[at + 2]) != 'd' || data[at + 3] < '8')
		return NO_SURROGATE;
	return tolower((unsigned char)data[at + 3]) < 'c' ? FIRST_HALF : SECOND_HALF;
}

/*
 * Refuses what yajl would take and change. It turns half of a surrogate pair into "?", or joins
 * it with whatever escape follows, and it drops a string without an end that follows the value.
 */
static int check_strings(const char *data, size_t size, struct error *err)
{
	bool in_string = false;

	for (size_t at = 0; at < size; at++) {
		enum surrogate half;

		in_string ^= data[at] == '"';
		if (data[at] != '\\')
			continue;
		half = escaped_surrogate(data, size, at);
		if (half == FIRST_HALF &&
		    escaped_surrogate(data, size, at + UNICODE_ESCAPE_LENGTH) == SECOND_HALF)
			at += 2 * UNICODE_ESCAPE_LENGTH - 1;
		else if (half != NO_SURROGATE)
			return fail_at_offset(data, at, "a \\u escape is half of a surrogate pair",
					      err);
		else
			at++;
	}
	return in_string ? fail_at_offset(data, size, "the input ends inside a string", err) : 0;
}

static int parse(struct arena *arena, const char *data, size_t size, size_t factor,
		 struct json **root, struct error *err)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_close,
		.yajl_start_array = on_array,
		.yajl_end_array = on_close,
	};
	yajl_alloc_funcs memory = {allocate, reallocate, release, NULL};
	struct builder builder = {.arena = arena,
				  .err = err,
				  .tail = &builder.root,
				  .most_values = factor * JSON_MAX_VALUES};
	size_t bom = utf8_bom_length(data, size);
	yajl_handle parser;
	yajl_status status;
	size_t offset;

	if (size > factor * JSON_MAX_BYTES)
		return fail_code(err, EFBIG, "larger than the limit of %s",
				 format_size(arena, factor * JSON_MAX_BYTES));
	data += bom;
	size -= bom;
	parser = yajl_alloc(&callbacks, &memory, &builder);
	status = yajl_parse(parser, (const unsigned char *)data, size);
	offset = status == yajl_status_ok ? size : error_offset(parser, data, size);
	if (status == yajl_status_ok)
		status = yajl_complete_parse(parser);
	if (status == yajl_status_error)
		describe_syntax_error(parser, data, size, offset, err);
	yajl_free(parser);
	if (status != yajl_status_ok || check_strings(data, size, err) < 0)
		return -1;
	*root = builder.root;
	return 0;
}

int json_parse(struct arena *arena, const char *data, size_t size, struct json **root,
	       struct error *err)
{
	return parse(arena, data, size, 1, root, err);
}

int json_parse_own(struct arena *arena, const char *data, size_t size, struct json **root,
		   struct error *err)
{
	return parse(arena, data, size, JSON_OWN_FACTOR, root, err);
}

int json_parse_file(struct arena *arena, int dir, const char *path, struct json **root,
		    struct error *err)
{
	struct text text = {.arena = arena};

	if (file_read(dir, path, JSON_MAX_BYTES, &text, err) < 0)
		return -1;
	if (json_parse(arena, text_string(&text), text.length, root, err) < 0)
		return fail_context(err, "%s", path);
	return 0;
}

const struct json *json_member(const struct json *object, const char *key)
{
	if (!object || object->kind != JSON_OBJECT)
		return NULL;
	for (const struct json *member = object->children; member; member = member->next)
		if (strcmp(member->key, key) == 0)
			return member;
	return NULL;
}

void json_locate_error(const struct json *value, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	const char *path = "";

	for (; value->parent; value = value->parent) {
		size_t index = 0;

		for (const struct json *it = value->parent->children; it != value; it = it->next)
			index++;
		path = value->key ? arena_printf(&arena, ".%.256s%s", value->key, path)
				  : arena_printf(&arena, "[%zu]%s", index, path);
	}
	if (*path)
		error_prefix(err, "%s", path + (*path == '.'));
}
