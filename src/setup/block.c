#include "setup/block.h"

#define BEGIN_MARK "# BEGIN redoubt"
#define END_MARK "# END redoubt"

/* The start of the first line that begins with `mark`, after any indentation; or NULL. */
static const char *find_line(const char *text, const char *mark)
{
	while (*text && !text_after(text + strspn(text, " \t"), mark)) {
		text = strchrnul(text, '\n');
		text += *text == '\n';
	}
	return *text ? text : NULL;
}

static int split(struct arena *arena, struct marked_file *file, const char *text, struct error *err)
{
	const char *begin = find_line(text, BEGIN_MARK);
	const char *end = find_line(text, END_MARK);

	file->head = text;
	file->tail = "";
	if (!begin && !end)
		return 0;
	if (!begin || !end || end < begin || find_line(end, BEGIN_MARK))
		return fail(err, "\"" BEGIN_MARK "\" and \"" END_MARK "\" are not one pair");
	end = strchrnul(end, '\n');
	file->head = arena_copy(arena, text, (size_t)(begin - text));
	file->tail = end + (*end == '\n');
	file->has_block = true;
	return 0;
}

int block_find(struct arena *arena, struct marked_file *file, struct error *err)
{
	const char *text = file->text ?: "";
	struct toml after;

	if (split(arena, file, text, err) < 0)
		return -1;
	/* A key that follows the block belongs to its last table, and would move to another. */
	if (toml_parse(arena, file->tail, &after, err) == 0 && after.count > 0 &&
	    after.items->kind != TOML_TABLE && after.items->kind != TOML_TABLE_ARRAY)
		return fail(err, "%s follows \"" END_MARK "\" without a table of its own",
			    after.items->key);
	if (toml_parse(arena, block_replace(arena, file, NULL), &file->document, err) == 0)
		return 0;
	/* Lines are counted in the whole file, if the mistake shows there too. */
	toml_parse(arena, text, &after, err);
	return -1;
}

const char *block_replace(struct arena *arena, const struct marked_file *file, const char *lines)
{
	const char *newline = file->text && strstr(file->text, "\r\n") ? "\r\n" : "\n";
	struct text out = {.arena = arena};

	text_add(&out, file->head);
	if (lines) {
		struct strings pieces = text_lines(arena, lines);

		if (out.length > 0 && !text_ends_with(file->head, "\n"))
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
