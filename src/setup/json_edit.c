#include "setup/json_edit.h"

#include "json/writer.h"

#define SPACE " \t\r\n"

struct member {
	const char *lead; /* the white space before the key */
	const char *key;
	const char *value;
	const char *end;
};

struct object {
	LIST_OF(struct member);
	const char *open;
	const char *close;
};

static const char *skip_space(const char *at)
{
	return at + strspn(at, SPACE);
}

static const char *skip_string(const char *at)
{
	for (at++; *at != '"'; at++)
		at += *at == '\\';
	return at + 1;
}

static const char *skip_value(const char *at)
{
	size_t depth = 0;

	if (!strchr("\"[{", *at))
		return at + strcspn(at, SPACE ",]}");
	do {
		depth += *at == '[' || *at == '{';
		depth -= *at == ']' || *at == '}';
		at = *at == '"' ? skip_string(at) : at + 1;
	} while (depth > 0);
	return at;
}

static struct object scan_object(struct arena *arena, const char *open)
{
	struct object object = {.open = open};
	const char *at = open + 1;

	while (*skip_space(at) != '}') {
		struct member *member = list_add(arena, &object);

		member->lead = at;
		member->key = skip_space(at);
		member->value = skip_space(strchr(skip_string(member->key), ':') + 1);
		member->end = skip_value(member->value);
		at = skip_space(member->end);
		at += *at == ',';
	}
	object.close = skip_space(at);
	return object;
}

static const struct member *find_member(struct arena *arena, const struct object *object,
					const char *key)
{
	FOR_EACH(member, object) {
		size_t length = (size_t)(skip_string(member->key) - member->key);
		struct error ignored;
		struct json *name;

		if (json_parse(arena, member->key, length, &name, &ignored) == 0 &&
		    text_equal(name->text, key))
			return member;
	}
	return NULL;
}

static struct object find_object(struct arena *arena, const char *document, const char *const *path)
{
	struct object object = scan_object(arena, strchr(document, '{'));

	for (; *path; path++)
		object = scan_object(arena, find_member(arena, &object, *path)->value);
	return object;
}

static const char *between(struct arena *arena, const char *start, const char *end)
{
	return arena_copy(arena, start, (size_t)(end - start));
}

static const char *splice_text(struct arena *arena, const char *document, const char *start,
			       const char *end, const char *replacement)
{
	return arena_printf(arena, "%s%s%s", between(arena, document, start), replacement, end);
}

/* The indentation of the line that `at` is on. */
static const char *indent_at(struct arena *arena, const char *document, const char *at)
{
	while (at > document && at[-1] != '\n')
		at--;
	return between(arena, at, at + strspn(at, " \t"));
}

/* The inside of an empty object that gets its first member, indented as the root's members are. */
static const char *lay_out_first(struct arena *arena, const char *document, const char *open,
				 const char *member)
{
	struct object root = scan_object(arena, strchr(document, '{'));
	const char *newline = strstr(document, "\r\n") ? "\r\n" : "\n";
	const char *outer = indent_at(arena, document, open);
	const char *step = root.count ? indent_at(arena, document, root.items->key) : "  ";

	if (!*step)
		return member;
	return arena_printf(arena, "%s%s%s%s%s%s", newline, outer, step, member, newline, outer);
}

const char *json_edit_set(struct arena *arena, const char *document, const char *const *path,
			  const char *key, const char *value)
{
	struct object object = find_object(arena, document, path);
	const struct member *member = find_member(arena, &object, key);
	struct json_writer added = {.text.arena = arena};

	if (member)
		return splice_text(arena, document, member->value, member->end, value);
	json_put_string(&added, NULL, key);
	text_printf(&added.text, ": %s", value);
	if (object.count == 0)
		return splice_text(arena, document, object.open + 1, object.close,
				   lay_out_first(arena, document, object.open, added.text.data));
	member = &object.items[object.count - 1];
	return splice_text(arena, document, member->end, member->end,
			   arena_printf(arena, ",%s%s", between(arena, member->lead, member->key),
					added.text.data));
}

const char *json_edit_remove(struct arena *arena, const char *document, const char *const *path,
			     const char *key)
{
	struct object object = find_object(arena, document, path);
	const struct member *member = find_member(arena, &object, key);

	if (!member)
		return document;
	if (object.count == 1)
		return splice_text(arena, document, object.open + 1, object.close, "");
	if (member == object.items)
		return splice_text(arena, document, member->key, member[1].key, "");
	return splice_text(arena, document, member[-1].end, member->end, "");
}
