/* docs/config-fields.md has one row for each field of a config, and names only real policy keys. */
#include "policy_trial.h"

#define TABLE SOURCE_FILE("docs/config-fields.md")

/* The paths of all values in a type. A list adds nothing to a path, and a map's key is "*". */
static void list_fields(struct arena *arena, const struct json_type *type, const char *path,
			struct strings *fields)
{
	if (type->shape == JSON_SHAPE_STRUCT)
		for (const struct json_field *field = type->fields; field->key; field++)
			list_fields(
				arena, field->type,
				arena_printf(arena, "%s%s%s", path, *path ? "." : "", field->key),
				fields);
	else if (type->shape == JSON_SHAPE_POINTER || type->shape == JSON_SHAPE_LIST)
		list_fields(arena, type->element, path, fields);
	else if (type->shape == JSON_SHAPE_MAP && type->element->shape == JSON_SHAPE_STRUCT)
		list_fields(arena, type->element, arena_printf(arena, "%s.*", path), fields);
	else
		strings_add(arena, fields, path);
}

/* "a.{b,c}.{d,e}" stands for four names. */
static void expand(struct arena *arena, const char *name, struct strings *names)
{
	const char *open = strchr(name, '{');
	const char *close = open ? strchr(open, '}') : NULL;
	struct strings choices;

	if (!close) {
		strings_add(arena, names, name);
		return;
	}
	choices = text_split(arena, arena_copy(arena, open, (size_t)(close - open)), "{, ");
	FOR_EACH(choice, &choices)
		expand(arena,
		       arena_printf(arena, "%.*s%s%s", (int)(open - name), name, *choice,
				    close + 1),
		       names);
}

/* What stands in back quotes in a cell. */
static void add_names(struct arena *arena, const char *cell, struct strings *names)
{
	struct strings pieces = text_split(arena, cell, "`");

	for (size_t i = 1; i < pieces.count; i += 2)
		expand(arena, pieces.items[i], names);
}

struct field_table {
	struct strings fields, keys;
};

static struct field_table read_table(struct arena *arena, struct error *err)
{
	enum { FIELD, KEY, REASON, CELLS };
	struct text page = {.arena = arena};
	struct field_table table = {0};
	struct strings lines;

	assert_succeeds(file_read(AT_FDCWD, TABLE, MIB, &page, err));
	lines = text_lines(arena, text_string(&page));
	FOR_EACH(line, &lines) {
		struct strings cells = text_split(arena, *line, "|");

		if (!text_after(*line, "| `"))
			continue;
		assert_int_equal(cells.count, CELLS);
		assert_true(strchr(cells.items[KEY], '`') ||
			    text_equal(cells.items[KEY], " harmless "));
		assert_true(strlen(cells.items[REASON]) > strlen(" why "));
		add_names(arena, cells.items[FIELD], &table.fields);
		add_names(arena, cells.items[KEY], &table.keys);
	}
	return table;
}

static void assert_all_among(const struct strings *names, const struct strings *known,
			     const char *fault)
{
	FOR_EACH(name, names)
		if (!strings_contain(known, *name))
			assert_string_equal(*name, fault);
}

TEST(every_field_is_judged_once)
{
	struct field_table table = read_table(arena, err);
	struct strings fields = {0};
	struct strings later = {0};

	list_fields(arena, &spec_type, "", &fields);
	list_fields(arena, &process_type, "process", &later);
	list_fields(arena, &resources_type, "linux.resources", &later);
	assert_all_among(&fields, &table.fields, "needs a row in " TABLE);
	assert_all_among(&later, &table.fields, "needs a row in " TABLE);
	assert_all_among(&table.fields, &fields, "is no field of a config");
	assert_int_equal(table.fields.count, fields.count);
}

TEST(every_rule_is_a_key_of_a_policy)
{
	struct field_table table = read_table(arena, err);
	struct strings keys = {0};

	list_fields(arena, &policy_type, "", &keys);
	assert_all_among(&table.keys, &keys, "is no key of a policy");
}

RUN_TESTS(cmocka_unit_test(every_field_is_judged_once),
	  cmocka_unit_test(every_rule_is_a_key_of_a_policy))
