#include "test.h"

#include "setup/block.h"
#include "setup/json_edit.h"

TEST(toml_keys_have_one_spelling)
{
	static const char *const spellings[] = {
		"[a.\"b.c\"]\nd = \"x\"",
		"[ a . 'b.c' ] # note\r\n\t\"d\"='x'\r\n",
		"\357\273\277a.\"b\\u002ec\".d = \"\\u0078\"",
		"a = { \"b.c\" = { other = [1, {d = 2}, {d = 3}], d = '''x''' } }",
		"note = \"\"\"\n[a.\"b.c\"]\nd = \"y\"\"\"\"\n[a]\n'b.c'.d = \"\"\"\\\n  x\"\"\"",
		"[[t]]\nk = 1979-05-27 07:32:00Z\n[[t]]\nk = -inf\n[a.\"b.c\"]\nd = 'x'",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		struct toml document;

		assert_succeeds(toml_parse(arena, spellings[i], &document, err));
		assert_string_equal(toml_text(&document, "a.\"b.c\".d"), "x");
		assert_true(toml_mentions(&document, "a.\"b.c\""));
		assert_false(toml_mentions(&document, "a.b"));
	}
}

TEST(toml_mistakes_name_their_line)
{
	static const struct pair cases[] = {
		{"a = 1\n[b\n", "line 2: \"]\" is missing"},
		{"a = \"x\nb = 1", "line 1: a string has no end"},
		{"a = '''x\n", "line 2: a string has no end"},
		{"a = \"\\q\"", "a bad escape"},
		{"a = \"\\", "a bad escape"},
		{"a = \"\\u12\"", "a bad escape"},
		{"a = runc", "lacks its quotes"},
		{"a =\n", "a value is missing"},
		{"a = 1 2", "the line should have ended"},
		{"a = [1 2]", "\",\" or \"]\" is missing"},
		{"a = [1,", "a value is missing"},
		{"a: 1", "\"=\" is missing"},
		{"[a]\nb = 1\n[a]", "line 3: a is defined twice"},
		{"a.b = 1\n'a'.b = 2", "line 2: a.b is defined twice"},
		{"a = [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested too deeply"},
	};
	struct toml document;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails_with(toml_parse(arena, cases[i].key, &document, err), cases[i].value);
}

TEST(toml_quotes_survive_a_reading)
{
	const char *text = "a\"b\\c\n\x7f\xc3\xa9";
	const char *key = toml_key(arena, text);
	struct toml document;

	assert_succeeds(toml_parse(arena,
				   arena_printf(arena, "%s = %s\nwide = \"\\u00e9\\U0001F600\"",
						key, toml_quote(arena, text)),
				   &document, err));
	assert_string_equal(toml_text(&document, key), text);
	assert_string_equal(toml_text(&document, "wide"), "\xc3\xa9\xf0\x9f\x98\x80");
}

TEST(json_additions_follow_the_layout_and_can_be_undone)
{
	static const char *const root[] = {NULL}, *const inner[] = {"o", NULL};
	static const struct pair cases[] = {
		{"{}", "{\n  \"o\": {\n    \"k\": 1\n  }\n}"},
		{"{\"a\":\"}\\\"\"}", "{\"a\":\"}\\\"\",\"o\": {\"k\": 1}}"},
		{"{\r\n\t\"a\": [{}, 1e3]\r\n}\r\n",
		 "{\r\n\t\"a\": [{}, 1e3],\r\n\t\"o\": {\r\n\t\t\"k\": 1\r\n\t}\r\n}\r\n"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text = json_edit_set(arena, cases[i].key, root, "o", "{}");

		text = json_edit_set(arena, text, inner, "k", "1");
		assert_string_equal(text, cases[i].value);
		assert_string_equal(json_edit_remove(arena, text, root, "o"), cases[i].key);
	}
}

TEST(json_members_are_found_however_they_are_spelled)
{
	static const char *const root[] = {NULL};
	const char *text = "{ \"\\u0061\" : true , \"b\": {\"a\": 2} }";

	assert_string_equal(json_edit_set(arena, text, root, "a", "0"),
			    "{ \"\\u0061\" : 0 , \"b\": {\"a\": 2} }");
	assert_string_equal(json_edit_remove(arena, text, root, "a"), "{ \"b\": {\"a\": 2} }");
	assert_string_equal(json_edit_remove(arena, text, root, "c"), text);
}

TEST(a_block_is_replaced_where_it_stands)
{
	struct marked_file file = {
		.text = "a = 1\r\n# BEGIN redoubt\r\n[old]\r\n# END redoubt\r\n[z]"};

	assert_succeeds(block_find(arena, &file, err));
	assert_null(toml_find(&file.document, "old"));
	assert_string_equal(block_replace(arena, &file, NULL), "a = 1\r\n[z]");
	assert_contains(block_replace(arena, &file, "[new]\n"),
			"\r\n[new]\r\n# END redoubt\r\n[z]");
}

TEST(a_block_may_follow_a_byte_order_mark)
{
	struct marked_file file = {.text = "\xef\xbb\xbf# BEGIN redoubt\n[old]\n# END redoubt\n"};

	assert_succeeds(block_find(arena, &file, err));
	assert_string_equal(block_replace(arena, &file, NULL), "\xef\xbb\xbf");
}

TEST(a_block_that_cannot_go_cleanly_is_an_error)
{
	static const struct pair files[] = {
		{"# BEGIN redoubt\n[old]\n[theirs]\n", "are not one pair"},
		{"# BEGIN redoubt\n[theirs]\n# BEGIN redoubt\n# END redoubt\n", "are not one pair"},
		{"# BEGIN redoubt\n# END redoubt\n# END redoubt\n", "are not one pair"},
		{"[a]\n# BEGIN redoubt\n[old]\n# END redoubt\nk = 1\n", "k follows"},
		{"a = '''\n# BEGIN redoubt\ntheirs\n# END redoubt\n'''\n", "inside a value"},
		{"a = [\n# BEGIN redoubt\n1,\n# END redoubt\n]\n", "inside a value"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_fails_with(
			block_find(arena, &(struct marked_file){.text = files[i].key}, err),
			files[i].value);
}

RUN_TESTS(cmocka_unit_test(toml_keys_have_one_spelling),
	  cmocka_unit_test(toml_mistakes_name_their_line),
	  cmocka_unit_test(toml_quotes_survive_a_reading),
	  cmocka_unit_test(json_additions_follow_the_layout_and_can_be_undone),
	  cmocka_unit_test(json_members_are_found_however_they_are_spelled),
	  cmocka_unit_test(a_block_is_replaced_where_it_stands),
	  cmocka_unit_test(a_block_may_follow_a_byte_order_mark),
	  cmocka_unit_test(a_block_that_cannot_go_cleanly_is_an_error))
