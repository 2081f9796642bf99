#include "serve/common/job_order.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/number.h"
#include "serve/common/request_limits.h"

enum tag {
	TAG_ID,
	TAG_CLIENT,
	TAG_COMMAND,
	TAG_ARGUMENT,
	TAG_VARIABLE,
	TAG_RETURNED,
	TAG_FILE, /* its name; its content is the next field */
	TAG_PROGRAM,
	TAG_LAST_STRING = TAG_PROGRAM,
	TAG_CONTENT,
	TAG_CODE,
	TAG_INPUT,
	TAG_LIMITS,
	TAG_COMPILE_LIMITS,
};

/* Followed by `size` bytes and a NUL. */
struct field {
	uint32_t tag;
	uint32_t size;
};

#define MAX_FIELDS (ORDER_MAX_ARGS + ORDER_MAX_VARIABLES + 3 * ORDER_MAX_FILES + 6)

/* execve() takes no longer argument or variable, with its NUL. */
#define MAX_WORD_BYTES (128 * KIB)

static int decode_bytes(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	(void)arena;
	if (value->kind != JSON_STRING)
		return fail_at(value, err, "expected a string");
	*(struct bytes *)out = (struct bytes){value->text, value->length};
	return 0;
}

const struct json_type bytes_type = JSON_CUSTOM(struct bytes, decode_bytes, NULL);

static int decode_environment(struct arena *arena, const struct json *value, void *env,
			      struct error *err)
{
	if (value->kind != JSON_OBJECT)
		return fail_at(value, err, "expected an object, such as {\"NAME\": \"value\"}");
	for (const struct json *member = value->children; member; member = member->next) {
		if (!*member->key || strchr(member->key, '='))
			return fail_at(value, err, "\"%.64s\" is no name for a variable",
				       member->key);
		if (member->kind != JSON_STRING || strlen(member->text) != member->length)
			return fail_at(member, err, "expected a string without NUL");
		strings_add(arena, env, arena_printf(arena, "%s=%s", member->key, member->text));
	}
	return 0;
}

const struct json_type environment_type = JSON_CUSTOM(struct strings, decode_environment, NULL);

static void put(struct text *out, enum tag tag, const void *data, size_t size)
{
	if (!data)
		return;
	text_reserve(out, sizeof(struct field) + size + KIB);
	text_add_bytes(out, &(struct field){tag, (uint32_t)size}, sizeof(struct field));
	text_add_bytes(out, data, size);
	text_add_bytes(out, "", 1);
}

static void put_string(struct text *out, enum tag tag, const char *string)
{
	put(out, tag, string, strlen(string));
}

static void put_each(struct text *out, enum tag tag, const struct strings *strings)
{
	FOR_EACH(string, strings)
		put_string(out, tag, *string);
}

struct text order_encode(struct arena *arena, const struct order *order)
{
	struct text out = {.arena = arena};

	put_string(&out, TAG_ID, order->id);
	put_string(&out, TAG_CLIENT, order->client);
	put(&out, TAG_LIMITS, &order->limits, sizeof(order->limits));
	put(&out, TAG_COMPILE_LIMITS, &order->compile_limits, sizeof(order->limits));
	put_each(&out, TAG_COMMAND, &order->command);
	put_each(&out, TAG_ARGUMENT, &order->args);
	put_each(&out, TAG_VARIABLE, &order->env);
	put_each(&out, TAG_RETURNED, &order->returned);
	put(&out, TAG_CODE, order->code.data, order->code.size);
	put(&out, TAG_INPUT, order->input.data, order->input.size);
	FOR_EACH(file, &order->files) {
		put_string(&out, file->executable ? TAG_PROGRAM : TAG_FILE, file->name);
		put(&out, TAG_CONTENT, file->content.data, file->content.size);
	}
	return out;
}

size_t order_max_size(size_t body_size)
{
	return body_size + MAX_FIELDS * (sizeof(struct field) + 1) + KIB;
}

static bool take(struct arena *arena, uint32_t tag, struct bytes value, struct order *order)
{
	if (tag <= TAG_LAST_STRING && strlen(value.data) != value.size)
		return false;
	if (tag == TAG_ID)
		order->id = value.data;
	else if (tag == TAG_CLIENT)
		order->client = value.data;
	else if (tag == TAG_COMMAND)
		strings_add(arena, &order->command, value.data);
	else if (tag == TAG_ARGUMENT)
		strings_add(arena, &order->args, value.data);
	else if (tag == TAG_VARIABLE && *value.data != '=' && strchr(value.data, '='))
		strings_add(arena, &order->env, value.data);
	else if (tag == TAG_RETURNED)
		strings_add(arena, &order->returned, value.data);
	else if (tag == TAG_FILE || tag == TAG_PROGRAM)
		*list_add(arena, &order->files) =
			(struct order_file){value.data, {"", 0}, tag == TAG_PROGRAM};
	else if (tag == TAG_CONTENT && order->files.count)
		order->files.items[order->files.count - 1].content = value;
	else if (tag == TAG_CODE)
		order->code = value;
	else if (tag == TAG_INPUT)
		order->input = value;
	else if (tag == TAG_LIMITS && value.size == sizeof(order->limits))
		memcpy(&order->limits, value.data, value.size);
	else if (tag == TAG_COMPILE_LIMITS && value.size == sizeof(order->limits))
		memcpy(&order->compile_limits, value.data, value.size);
	else
		return false;
	return true;
}

int order_decode(struct arena *arena, const char *data, size_t size, struct order *order,
		 struct error *err)
{
	struct order read = {0};

	for (size_t count = 1; size; count++) {
		struct field field;

		if (count > MAX_FIELDS || size < sizeof(field))
			return fail(err, "the order's field %zu is one too many", count);
		memcpy(&field, data, sizeof(field));
		data += sizeof(field);
		size -= sizeof(field);
		if (field.size >= size || data[field.size] ||
		    !take(arena, field.tag, (struct bytes){data, field.size}, &read))
			return fail(err, "the order's field %zu is malformed", count);
		data += field.size + 1;
		size -= field.size + 1;
	}
	if (!order_label_is_valid(read.id) || !order_label_is_valid(read.client))
		return fail(err, "the order has no valid id and client");
	*order = read;
	return 0;
}

/* Each file has one spelling, so that names can be compared. */
static int check_name(const char *key, const char *name, struct error *err)
{
	if (!job_name_is_valid(name) || text_equal(name, ".") || text_after(name, "./") ||
	    strstr(name, "//") || strstr(name, "/./") || text_ends_with(name, "/") ||
	    text_ends_with(name, "/."))
		return fail(err,
			    "%s: invalid file name \"%.200s\": expected a relative path without "
			    "\".\" or \"..\", such as \"data/in.txt\"",
			    key, name);
	return 0;
}

/* Whether both name one file, or one names a directory of the other. */
static bool names_clash(const char *a, const char *b)
{
	const char *rest = strlen(a) > strlen(b) ? text_after(a, b) : text_after(b, a);

	return rest && (*rest == '\0' || *rest == '/');
}

/* The file, and those of its directories that no earlier file has made. */
static size_t count_new_inodes(const struct order *order, const struct order_file *file)
{
	size_t shared = 0;
	size_t count = 1;

	for (const struct order_file *other = order->files.items; other < file; other++)
		for (size_t i = 0; file->name[i] && file->name[i] == other->name[i]; i++)
			shared = MAX(shared, i + 1);
	for (const char *rest = file->name + shared; *rest; rest++)
		count += *rest == '/';
	return count;
}

static int check_files(const struct order *order, const struct language *language,
		       struct error *err)
{
	uint64_t room = order->limits.scratch_bytes ?: language->limits.scratch_bytes;
	uint64_t page = (uint64_t)getpagesize();
	uint64_t total = roundup(order->code.size, page);
	uint64_t inodes = order->code.data != NULL;

	if (order->files.count > ORDER_MAX_FILES)
		return fail(err, "files: more than %d", ORDER_MAX_FILES);
	FOR_EACH(file, &order->files) {
		if (check_name("files", file->name, err) < 0)
			return -1;
		if (order->code.data && names_clash(file->name, language->file))
			return fail(err, "files: \"%s\" is where the code goes", language->file);
		for (const struct order_file *other = order->files.items; other < file; other++)
			if (names_clash(file->name, other->name))
				return fail(err, "files: \"%.200s\" clashes with \"%.200s\"",
					    file->name, other->name);
		total += roundup(file->content.size, page);
		inodes += count_new_inodes(order, file);
	}
	if (room &&
	    (total > roundup(room, page) || inodes > howmany(room, SCRATCH_BYTES_PER_INODE)))
		return fail(err, "the code and the files do not fit in the scratch space");
	return 0;
}

static int check_returned(const struct strings *names, struct error *err)
{
	if (names->count > ORDER_MAX_FILES)
		return fail(err, "return_files: more than %d", ORDER_MAX_FILES);
	FOR_EACH(name, names) {
		struct strings earlier = {names->items, (size_t)(name - names->items)};

		if (check_name("return_files", *name, err) < 0)
			return -1;
		if (strings_contain(&earlier, *name))
			return fail(err, "return_files: \"%.200s\" is named twice", *name);
	}
	return 0;
}

static int check_words(const char *key, const struct strings *words, size_t most, struct error *err)
{
	if (words->count > most)
		return fail(err, "%s: more than %zu items", key, most);
	FOR_EACH(word, words)
		if (strlen(*word) >= MAX_WORD_BYTES)
			return fail(err,
				    "%s: \"%.32s...\" takes 128 KiB or more; send it as a file",
				    key, *word);
	return 0;
}

static int check_compile_limits(const struct order *order, const struct language *language,
				struct error *err)
{
	const struct job_limits *asked = &order->compile_limits;
	struct error cause;

	if (!order_compiles(order, language) &&
	    memcmp(asked, &(struct job_limits){0}, sizeof(*asked)) != 0)
		return fail(err, "compile_limits: this job has no compile step");
	if (asked->scratch_bytes)
		return fail(err, "compile_limits.scratch: the compiler's cannot be changed");
	if (limits_check(asked, &language->compiler.limits, &cause) < 0)
		return fail_code(err, cause.code, "compile_%s", cause.text);
	return 0;
}

int order_check(const struct order *order, const struct language *language, struct error *err)
{
	if (!order->code.data && !order->command.count)
		return fail(err, "a job needs \"language\" and \"code\", or \"command\"");
	if (order->code.data && !language->file)
		return fail(err, "\"code\" needs a \"language\"");
	if (order->command.count && order->args.count)
		return fail(err,
			    "args: they are for the language's command; add them to \"command\"");
	if (check_words("command", &order->command, ORDER_MAX_ARGS, err) < 0 ||
	    check_words("args", &order->args, ORDER_MAX_ARGS, err) < 0 ||
	    check_words("env", &order->env, ORDER_MAX_VARIABLES, err) < 0)
		return -1;
	if (order->command.count && !*order->command.items[0])
		return fail(err, "command: the program's name is empty");
	if (limits_check(&order->limits, &language->limits, err) < 0 ||
	    check_compile_limits(order, language, err) < 0 || check_files(order, language, err) < 0)
		return -1;
	return check_returned(&order->returned, err);
}

bool order_compiles(const struct order *order, const struct language *language)
{
	return language->compiler.command.count && !order->command.count;
}

bool order_is_cold(const struct order *order)
{
	return order->command.count || order->args.count || order->env.count ||
	       order->limits.scratch_bytes;
}

bool order_label_is_valid(const char *label)
{
	static const char allowed[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-@";

	return label && *label && strlen(label) <= ORDER_LABEL_MAX &&
	       !label[strspn(label, allowed)];
}
