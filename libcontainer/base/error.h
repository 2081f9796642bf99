/*
 * Errors as values. The library neither prints nor exits: a function that fails fills the
 * caller's struct error and returns -1 (or NULL), and leaves its other outputs untouched.
 *
 * The text names the operation, the object and the cause, outermost first:
 *     mounts[3]: bind "/srv/data" on "/data": no such file or directory
 */
#pragma once

#include <errno.h>

struct error {
	int code; /* an errno value */
	char text[2048];
};

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

/* Sets the code and the whole text. */
void error_set(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);

/* Sets the code to errno, and the text to "FORMAT: what errno means". */
void error_set_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts "FORMAT: " before the text. */
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* What an errno value means, in the lower case that engines match. Valid until the next call. */
const char *errno_text(int code);

/* The same as expressions worth -1, for "return fail(...)". All of them leave errno at the code. */
#define fail(err, ...) (error_set(err, EINVAL, __VA_ARGS__), -1)
#define fail_code(err, code, ...) (error_set(err, code, __VA_ARGS__), -1)
#define fail_errno(err, ...) (error_set_errno(err, __VA_ARGS__), -1)
#define fail_context(err, ...) (error_prefix(err, __VA_ARGS__), -1)
