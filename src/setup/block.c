#include "setup/block.h"

#define BEGIN_MARK "# BEGIN redoubt"
#define END_MARK "# END redoubt"

static const char *next_line(const char *text)
{
	text = strchrnul(text, '\n');
	return text + (*text == '\n');
}

/* The start of the first line that begins with `mark`, after any indentation; or NULL. */
static const char *find_line(const char *text, const char *mark)
{
	while (*text && !text_after(text + strspn(text, " \t"), mark))
		text = next_line(text);
	return *text ? text : NULL;
}

static const char *after_bom(const char *text)
{
	return text + utf8_bom_length(text, strlen(text));
}

static int split(struct arena *arena, struct marked_file *file, const char *text, struct error *err)
{
	const char *begin = find_line(after_bom(text), BEGIN_MARK);
	const char *end = find_line(after_bom(text), END_MARK);

	file->head = text;
	file->tail = "";
	if (!begin && !end)
		return 0;
	if (!begin || !end || end < begin || find_line(next_line(begin), BEGIN_MARK) ||
	    find_line(next_line(end), END_MARK))
		return fail(err, "\"" BEGIN_MARK "\" and \"" END_MARK "\" are not one pair");
	file->head = arena_copy(arena, text, (size_t)(begin - text));
	file->tail = next_line(end);
	file->has_block = true;
	return 0;
}

/* The marks must stand between two statements, and what follows must not depend on the block. */
static int check_separable(struct arena *arena, const struct marked_file *file, struct error *err)
{
	struct toml head, tail;

	if (toml_parse(arena, file->head, &head, err) < 0 ||
	    toml_parse(arena, arena_printf(arena, "\n%s", file->tail), &tail, err) < 0)
		return fail(err, "\"" BEGIN_MARK "\" or \"" END_MARK "\" stands inside a value");

	/* A key that follows the block belongs to its last table, and would move to another. */
	if (tail.count > 0 && tail.items->kind != TOML_TABLE &&
	    tail.items->kind != TOML_TABLE_ARRAY)
		return fail(err, "%s follows \"" END_MARK "\" without a table of its own",
			    tail.items->key);
	return 0;
}

int block_find(struct arena *arena, struct marked_file *file, struct error *err)
{
	const char *text = file->text ?: "";
	struct toml whole;

	if (split(arena, file, text, err) < 0)
		return -1;
	if (toml_parse(arena, block_replace(arena, file, NULL), &file->document, err) == 0)
		return file->has_block ? check_separable(arena, file, err) : 0;
	/* Lines are counted in the whole file, if the mistake shows there too. */
	toml_parse(arena, text, &whole, err);
	return -1;
}

const char *block_replace(struct arena *arena, const struct marked_file *file, const char *lines)
{
	const char *newline = file->text && strstr(file->text, "\r\n") ? "\r\n" : "\n";
	struct text out = {.arena = arena};

	text_add(&out, file->head);
	if (lines) {
		struct strings pieces = text_lines(arena, lines);

		if (*after_bom(file->head) && !text_ends_with(file->head, "\n"))
			text_add(&out, newline);
		text_printf(&out, BEGIN_MARK ": \"redoubt setup\" replaces these lines.%s",
			    newline);
		FOR_EACH(line, &pieces)
			text_printf(&out, "%s%s", *line, newline);
		text_printf(&out, END_MARK "%s", newline);
	}
	text_add(&out, file->tail);
	return text_string(&out);
}
