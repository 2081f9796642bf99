/*
 * The TOML editor. Adding our block to a file that it accepts changes no key of the file, gives
 * exactly our keys, and can be repeated and undone. Any text comes back from its quoted form.
 */
#include "setup/block.h"
#include "target.h"

#define TABLE "engine.\"our.table\""
#define LINES "[" TABLE "]\nkey = \"value\"\n"

static struct marked_file reread(struct arena *arena, const char *text)
{
	struct marked_file file = {.text = text};
	struct error err;
	int result = block_find(arena, &file, &err);

	assert(result == 0);
	return file;
}

static void assert_same(const struct toml_entry *a, const struct toml_entry *b)
{
	assert(text_equal(a->key, b->key) && a->kind == b->kind && text_equal(a->text, b->text));
}

/* As the engine reads it: the file's own entries in their order, with ours among them. */
static void assert_only_added(struct arena *arena, const struct toml *before, const char *text)
{
	struct toml after;
	struct error err;
	size_t kept = 0;
	int result = toml_parse(arena, text, &after, &err);

	assert(result == 0 && after.count == before->count + 2);
	assert(text_equal(toml_text(&after, TABLE ".key"), "value"));
	FOR_EACH(entry, &after)
		if (!text_equal(entry->key, TABLE) && !text_equal(entry->key, TABLE ".key"))
			assert_same(entry, &before->items[kept++]);
}

static void assert_edits(struct arena *arena, const struct marked_file *file)
{
	const char *added = block_replace(arena, file, LINES);
	struct marked_file again = reread(arena, added);
	struct marked_file removed = reread(arena, block_replace(arena, &again, NULL));

	assert_only_added(arena, &file->document, added);
	assert(text_equal(block_replace(arena, &again, LINES), added));
	assert(!removed.has_block && removed.document.count == file->document.count);
	for (size_t i = 0; i < file->document.count; i++)
		assert_same(&removed.document.items[i], &file->document.items[i]);
}

static void assert_quotes(struct arena *arena, const char *text)
{
	const char *line = arena_printf(arena, "key = %s", toml_quote(arena, text));
	struct toml document;
	struct error err;
	int result = toml_parse(arena, line, &document, &err);

	assert(result == 0 && text_equal(toml_text(&document, "key"), text));
}

FUZZ_TARGET
{
	struct marked_file file = {.text = text};

	assert_quotes(arena, text);
	if (block_find(arena, &file, err) == 0 && !toml_mentions(&file.document, TABLE) &&
	    !toml_obstacle(&file.document, TABLE))
		assert_edits(arena, &file);
}
