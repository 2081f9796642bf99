#include "serve/queue/request.h"

#include "serve/common/base64.h"
#include "serve/common/request_limits.h"

static int decode_base64(struct arena *arena, const struct json *value, void *out,
			 struct error *err)
{
	struct text decoded = {.arena = arena};

	if (value->kind != JSON_STRING || !base64_decode(&decoded, value->text, value->length))
		return fail_at(
			value, err,
			"expected base64: letters, digits and \"+/\" or \"-_\", and no spaces");
	*(struct bytes *)out = (struct bytes){decoded.data, decoded.length};
	return 0;
}

static const struct json_type base64_type = JSON_CUSTOM(struct bytes, decode_base64, NULL);

struct content {
	struct bytes text, base64;
	bool executable;
};

static const struct json_field content_fields[] = {
	JSON_FIELD(struct content, text, "text", bytes_type),
	JSON_FIELD(struct content, base64, "base64", base64_type),
	JSON_FIELD(struct content, executable, "executable", json_bool),
	{0},
};
static const struct json_type content_type = JSON_CLOSED_STRUCT(struct content, content_fields);

static int decode_file(struct arena *arena, const struct json *value, struct order_file *file,
		       struct error *err)
{
	struct content content = {0};

	if (value->kind == JSON_STRING)
		return json_decode(arena, value, &bytes_type, &file->content, err);
	if (value->kind == JSON_OBJECT &&
	    json_decode(arena, value, &content_type, &content, err) < 0)
		return -1;
	if (!content.text.data == !content.base64.data)
		return fail_at(value, err,
			       "expected a string, or an object with \"text\" or \"base64\"");
	file->content = content.text.data ? content.text : content.base64;
	file->executable = content.executable;
	return 0;
}

static int decode_input(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	struct order_file file = {0};

	if (decode_file(arena, value, &file, err) < 0)
		return -1;
	*(struct bytes *)out = file.content;
	return 0;
}

static int decode_files(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	struct order_files *files = out;

	if (value->kind != JSON_OBJECT)
		return fail_at(value, err, "expected an object, such as {\"in.txt\": \"hello\"}");
	if (value->length > ORDER_MAX_FILES)
		return fail_at(value, err, "more than %d", ORDER_MAX_FILES);
	for (const struct json *member = value->children; member; member = member->next) {
		struct order_file *file = list_add(arena, files);

		file->name = member->key;
		if (decode_file(arena, member, file, err) < 0)
			return -1;
	}
	return 0;
}

struct body {
	const char *language;
	struct order order;
};

static const struct json_type input_type = JSON_CUSTOM(struct bytes, decode_input, NULL);
static const struct json_type files_type = JSON_CUSTOM(struct order_files, decode_files, NULL);
static const struct json_field body_fields[] = {
	JSON_FIELD(struct body, language, "language", json_string),
	JSON_FIELD(struct body, order.code, "code", bytes_type),
	JSON_FIELD(struct body, order.command, "command", json_strings),
	JSON_FIELD(struct body, order.args, "args", json_strings),
	JSON_FIELD(struct body, order.env, "env", environment_type),
	JSON_FIELD(struct body, order.input, "stdin", input_type),
	JSON_FIELD(struct body, order.files, "files", files_type),
	JSON_FIELD(struct body, order.returned, "return_files", json_strings),
	JSON_FIELD(struct body, order.limits, "limits", limits_type),
	JSON_FIELD(struct body, order.compile_limits, "compile_limits", limits_type),
	{0},
};
static const struct json_type body_type = JSON_CLOSED_STRUCT(struct body, body_fields);

static int refuse_language(struct arena *arena, const struct languages *languages, const char *name,
			   struct error *err)
{
	struct strings names = {0};

	FOR_EACH(language, languages)
		if (language->name)
			strings_add(arena, &names, language->name);
	return fail(err, "language: unknown language \"%.100s\"; this service has: %s", name,
		    text_join(arena, &names, ", "));
}

int request_parse(struct arena *arena, const struct languages *languages, const char *body,
		  size_t size, struct request *request, struct error *err)
{
	const struct language *language;
	struct body read = {0};
	struct json *root;

	if (size >= 2 && memcmp(body, "\x1f\x8b", 2) == 0)
		return fail(err, "the body is encoded with gzip; send plain JSON");
	if (json_parse(arena, body, size, &root, err) < 0)
		return fail_context(err, "invalid JSON");
	if (json_decode(arena, root, &body_type, &read, err) < 0)
		return -1;
	language = languages_find(languages, read.language);
	if (!language)
		return refuse_language(arena, languages, read.language, err);
	if (order_check(&read.order, language, err) < 0)
		return -1;
	*request = (struct request){language, read.order};
	return 0;
}
