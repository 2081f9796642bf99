/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* cmocka's; base/error.h has the one that we mean */
#include "base/text.h"

/* Defines a test, with an arena and an error of its own. List it in RUN_TESTS(). */
#define TEST(name)                                                                                 \
	static void name##_body(struct arena *arena, struct error *err);                           \
	static void name(void **state)                                                             \
	{                                                                                          \
		AUTO_FREE struct arena arena = {0};                                                \
		struct error err = {0};                                                            \
                                                                                                   \
		(void)state;                                                                       \
		name##_body(&arena, &err);                                                         \
	}                                                                                          \
	static void name##_body(struct arena *arena __attribute__((unused)),                       \
				struct error *err __attribute__((unused)))

#define RUN_TESTS(...)                                                                             \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = {__VA_ARGS__};                                   \
                                                                                                   \
		return cmocka_run_group_tests(tests, NULL, NULL) != 0;                             \
	}

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		if (!strstr(text, part))                                                           \
			assert_string_equal(text, part);                                           \
	} while (0)

/* For calls that take `err`. */
#define assert_succeeds(call)                                                                      \
	do {                                                                                       \
		if ((call) < 0)                                                                    \
			assert_string_equal(err->text, "no error");                                \
	} while (0)

#define assert_fails_with(call, part)                                                              \
	do {                                                                                       \
		assert_int_equal(call, -1);                                                        \
		assert_contains(err->text, part);                                                  \
	} while (0)

/* The path of a file in the source tree. */
#define SOURCE_FILE(path) SOURCE_DIRECTORY "/" path
