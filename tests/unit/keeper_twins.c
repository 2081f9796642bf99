#include "test.h"

#include "keeper/twins.h"

static struct text text_of(const char *string)
{
	return (struct text){.data = (char *)string, .length = strlen(string)};
}

TEST(changes_of_both_sides_are_merged)
{
	static const struct {
		const char *agreed, *source, *copy, *merged;
	} rows[] = {
		{"a;", "a;", "a;", "a;"},	{"a;", "a;", "a;c;", "a;c;"},
		{"a;", "a;s;", "a;", "a;s;"},	{"a;", "a;", "", ""},
		{"a;", "s;", "a;", "s;"},	{"a;", "a;s;", "a;c;", "a;s;c;"},
		{"a;", "a;s;", "a;s;", "a;s;"}, {"a;", "a;s;", "a;s;c;", "a;s;c;"},
		{"a;", "s;", "a;c;", "s;c;"},	{"a;", "a;s;", "c;", "c;s;"},
		{"a;", "s;", "c;", "s;"},	{"", "s;", "c;", "s;c;"},
		{"a;", "s;", "s;c;", "s;c;"},	{"a;b;", "a;b;", "a;", "a;"},
		{"a;b;", "a;", "a;b;", "a;"},	{"a;b;", "a;", "a;b;c;", "a;c;"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const struct text agreed = text_of(rows[i].agreed);
		const struct text source = text_of(rows[i].source);
		const struct text copy = text_of(rows[i].copy);
		const struct text merged = twin_merge(arena, &agreed, &source, &copy);

		assert_string_equal(text_string(&merged), rows[i].merged);
	}
}

RUN_TESTS(cmocka_unit_test(changes_of_both_sides_are_merged))
