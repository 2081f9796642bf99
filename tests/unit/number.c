#include "test.h"

#include "base/clock.h"
#include "base/number.h"

TEST(integers_are_whole_and_in_range)
{
	static const char *const bad[] = {"", "-", "+1", " 1", "1 ", "1.0", "0x1", "1e3"};
	uint64_t unsigned_value = 0;
	int64_t signed_value = 0;

	assert_true(parse_u64("18446744073709551615", &unsigned_value));
	assert_true(unsigned_value == UINT64_MAX);
	assert_false(parse_u64("18446744073709551616", &unsigned_value));
	assert_true(parse_i64("-9223372036854775808", &signed_value));
	assert_true(signed_value == INT64_MIN);
	assert_false(parse_i64("9223372036854775808", &signed_value));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(parse_i64(bad[i], &signed_value));
}

TEST(sizes_and_times_read_as_people_type_them)
{
	static const struct {
		bool (*parse)(const char *, uint64_t *);
		const char *text;
		uint64_t value; /* 0: refused */
	} rows[] = {
		{parse_size, "4096", 4096},
		{parse_size, "256m", 256 * MIB},
		{parse_size, "1.5GiB", 1536 * MIB},
		{parse_size, "10 MB", 10 * MIB},
		{parse_size, "1x", 0},
		{parse_size, "-1", 0},
		{parse_size, "1,5G", 0},
		{parse_size, "99999999T", 0},
		{parse_duration, "10", 10 * NS_PER_SECOND},
		{parse_duration, ".5", 500 * NS_PER_MS},
		{parse_duration, "500ms", 500 * NS_PER_MS},
		{parse_duration, "1h30m", 5400 * NS_PER_SECOND},
		{parse_duration, "1m30", 0},
		{parse_duration, "", 0},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		uint64_t value = 0;

		assert_int_equal(rows[i].parse(rows[i].text, &value), rows[i].value != 0);
		assert_int_equal(value, rows[i].value);
	}
	assert_string_equal(format_size(arena, 1536 * MIB), "1536 MiB");
}

TEST(bit_lists_stay_inside_the_mask)
{
	unsigned long mask = 0;

	assert_true(parse_bit_list("0-2, 7", &mask, 8));
	assert_int_equal(mask, 0x87);
	assert_false(parse_bit_list("8", &mask, 8));
	assert_false(parse_bit_list("3-1", &mask, 8));
	assert_false(parse_bit_list("1 2", &mask, 8));
}

RUN_TESTS(cmocka_unit_test(integers_are_whole_and_in_range),
	  cmocka_unit_test(sizes_and_times_read_as_people_type_them),
	  cmocka_unit_test(bit_lists_stay_inside_the_mask))
