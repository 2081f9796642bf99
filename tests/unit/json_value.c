#include "test.h"

#include <limits.h>
#include <locale.h>
#include <wchar.h>

#include "json/schema.h"

static int parse(struct arena *arena, const char *text, struct error *err)
{
	struct json *root;

	return json_parse(arena, text, strlen(text), &root, err);
}

static const char *rewritten(struct arena *arena, const char *text, struct error *err)
{
	struct json_writer out = {.text.arena = arena};
	struct json *root = NULL;

	assert_succeeds(json_parse(arena, text, strlen(text), &root, err));
	json_put_value(&out, NULL, root);
	return text_string(&out.text);
}

static const char *repeated(struct arena *arena, const char *piece, size_t count)
{
	struct text text = {.arena = arena};

	while (count--)
		text_add(&text, piece);
	return text_string(&text);
}

TEST(files_read_alike_however_they_were_saved)
{
	static const char *const forms[] = {
		"\xef\xbb\xbf{\"a\":[1,\"é\"]}",
		"{\r\n\t\"a\": [\r\n1,\r\n\"é\"]\r\n}\r\n",
		"\n\n{\"a\":\n\n[1, \"\\u00e9\"]}\n\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		assert_string_equal(rewritten(arena, forms[i], err), "{\"a\":[1,\"é\"]}");
}

TEST(slips_get_their_line_and_column)
{
	static const struct pair slips[] = {
		{"{\n  // why\n}", "line 2, column 3: JSON allows no comments"},
		{"{\"a\": 1 /* why */}", "line 1, column 9: JSON allows no comments"},
		{"# why\n{}", "line 1, column 1: JSON allows no comments"},
		{"{}\n// why", "line 2, column 1: JSON allows no comments"},
		{"{\"a\": 1,\n}", "line 1, column 8: JSON allows no trailing comma"},
		{"[\r\n1,\r\n2,\r\n]", "line 3, column 2: JSON allows no trailing comma"},
		{"\xef\xbb\xbf[\"éé\",]", "line 1, column 6: JSON allows no trailing comma"},
		{"{\"a\":\n", "line 2, column 1: the input ends too early"},
		{"", "line 1, column 1: the input ends too early"},
		{"\xff\xfe{", "line 1, column 1: the text is UTF-16; save it as UTF-8"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(slips); i++) {
		assert_int_equal(parse(arena, slips[i].key, err), -1);
		assert_string_equal(err->text, slips[i].value);
	}
}

TEST(what_is_not_json_is_refused)
{
	static const char *const texts[] = {
		"{} {}", "[01]",     "[+1]",	  "[.5]",	"[NaN]",      "{'a':1}",
		"{a:1}", "[\"\t\"]", "[\"\\x\"]", "[\"\xc3\"]", "[\"\xff\"]", "[1 2]",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_fails_with(parse(arena, texts[i], err), "line 1, column ");
	assert_fails_with(parse(arena, "{\"a\":[{\"b\":1,\"\\u0062\":2}]}", err),
			  "a[0].b: duplicate key \"b\"");
	assert_fails_with(parse(arena, "{\"a\\u0000b\":1}", err), "a key contains a NUL");
	assert_fails_with(parse(arena, "{\"a\":[\"\xc0\xaf\"]}", err),
			  "a: a string is not valid UTF-8");
	assert_fails_with(parse(arena, "{\"\xed\xa0\x80\":1}", err), "not valid UTF-8");
	assert_fails_with(parse(arena, "\"\\udc00\"", err), "not valid UTF-8");
	assert_succeeds(parse(arena, "\"\\ud83d\\ude00\"", err));
}

TEST(no_text_is_changed_or_dropped)
{
	static const char *const lone[] = {
		"\\ud83d\\u0041b", "\\ud83d",	       "\\uD83Db",	 "\\udbff\\n1234",
		"\\ud83d\\ud83d",  "\\ud800\\\\udc00", "\\ud83d\\ue000",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lone); i++) {
		assert_fails_with(parse(arena, arena_printf(arena, "[\"a%s\"]", lone[i]), err),
				  "line 1, column 4: a \\u escape is half of a surrogate pair");
		assert_fails_with(parse(arena, arena_printf(arena, "{\"%s\":1}", lone[i]), err),
				  "half of a surrogate pair");
	}
	assert_fails_with(parse(arena, "{} \"a\\\"}", err), "ends inside a string");
	assert_string_equal(rewritten(arena, "[\"\\\\ud83d\",\"\\\\\",\"\\\"\"]", err),
			    "[\"\\\\ud83d\",\"\\\\\",\"\\\"\"]");
}

/* The expected bytes come from the C library's encoder. */
TEST(every_escaped_character_is_read_as_itself)
{
	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (uint32_t code = 0; code <= 0x10ffff; code += code < 0x10000 ? 1 : 0x33) {
		AUTO_FREE struct arena scratch = {0};
		char wanted[MB_LEN_MAX];
		struct json *read = NULL;
		const char *text = code < 0x10000 ? arena_printf(&scratch, "\"\\u%04x\"", code)
						  : arena_printf(&scratch, "\"\\u%04X\\u%04X\"",
								 0xd800 + ((code - 0x10000) >> 10),
								 0xdc00 + (code & 0x3ff));
		int result = json_parse(&scratch, text, strlen(text), &read, err);

		assert_int_equal(result, code >= 0xd800 && code <= 0xdfff ? -1 : 0);
		if (result < 0)
			continue;
		assert_int_equal(read->length, wcrtomb(wanted, (wchar_t)code, &(mbstate_t){0}));
		assert_memory_equal(read->text, wanted, read->length);
	}
}

TEST(limits_are_exact)
{
	const char *deep = arena_printf(arena, "%s%s", repeated(arena, "[", JSON_MAX_DEPTH),
					repeated(arena, "]", JSON_MAX_DEPTH));
	const char *items = repeated(arena, "0,", JSON_MAX_VALUES - 2);
	char *large = memset(arena_array(arena, JSON_MAX_BYTES + 2, 1), ' ', JSON_MAX_BYTES + 1);

	assert_succeeds(parse(arena, deep, err));
	assert_fails_with(parse(arena, arena_printf(arena, "[%s]", deep), err), "64 levels");
	assert_succeeds(parse(arena, arena_printf(arena, "[%s0]", items), err));
	assert_fails_with(parse(arena, arena_printf(arena, "[%s0,0]", items), err), "131072");
	large[1] = '0';
	assert_succeeds(parse(arena, large + 1, err));
	assert_fails_with(parse(arena, large, err), "8 MiB");
}

TEST(types_are_exact)
{
	static const char *const not_u32[] = {"\"1\"", "1.0", "1e3", "-1", "4294967296", "true"};
	const char *string;
	uint32_t small = 7;
	uint64_t large;

	for (size_t i = 0; i < ARRAY_SIZE(not_u32); i++)
		assert_fails_with(json_decode_text(arena, not_u32[i], strlen(not_u32[i]), &json_u32,
						   &small, err),
				  "expected");
	assert_int_equal(small, 7);
	assert_succeeds(
		json_decode_text(arena, "18446744073709551615", 20, &json_u64, &large, err));
	assert_int_equal(large, UINT64_MAX);
	assert_fails_with(
		json_decode_text(arena, "18446744073709551616", 20, &json_u64, &large, err),
		"out of range");
	assert_fails_with(json_decode_text(arena, "\"a\\u0000\"", 9, &json_string, &string, err),
			  "NUL");
}

TEST(any_bytes_are_written_as_safe_json)
{
	struct json_writer out = {.text.arena = arena};

	json_put_string(&out, NULL, "\"\\/\x1b\xff");
	assert_null(strchr(out.text.data, '\x1b'));
	assert_string_equal(rewritten(arena, out.text.data, err),
			    rewritten(arena, "\"\\\"\\\\/\\u001b\\ufffd\"", err));
}

RUN_TESTS(cmocka_unit_test(files_read_alike_however_they_were_saved),
	  cmocka_unit_test(slips_get_their_line_and_column),
	  cmocka_unit_test(what_is_not_json_is_refused),
	  cmocka_unit_test(no_text_is_changed_or_dropped),
	  cmocka_unit_test(every_escaped_character_is_read_as_itself),
	  cmocka_unit_test(limits_are_exact), cmocka_unit_test(types_are_exact),
	  cmocka_unit_test(any_bytes_are_written_as_safe_json))
