/* Building, splitting and comparing text. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/list.h"

/* Bytes that grow in an arena: "struct text out = {.arena = arena};". */
struct text {
	struct arena *arena;
	char *data; /* NULL until the first addition, then always NUL-terminated */
	size_t length;
	size_t capacity;
};

void text_add_bytes(struct text *text, const void *data, size_t size);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2);

/* Makes room for `size` more bytes and a NUL, and returns where they go. */
char *text_reserve(struct text *text, size_t size) NEVER_NULL;

/* The contents; "" when there are none. */
const char *text_string(const struct text *text) NEVER_NULL;

/* A copy that is safe on a terminal: control characters and broken UTF-8 become \xNN. */
const char *text_printable(struct arena *arena, const char *string) NEVER_NULL;

/* The length of the well-formed UTF-8 character at `data`, or 0. `size` must not be 0. */
size_t utf8_character_length(const char *data, size_t size);

/* 3 when the data begin with a byte order mark, else 0. */
size_t utf8_bom_length(const char *data, size_t size);

/* The pieces between any of the separators, without the empty ones. */
struct strings text_split(struct arena *arena, const char *string, const char *separators);

/* The lines of a file as people save it: no byte order mark, no CR, no empty line. */
struct strings text_lines(struct arena *arena, const char *string);

const char *text_join(struct arena *arena, const struct strings *pieces, const char *separator)
	NEVER_NULL;

/* Equality, where NULL equals only NULL. */
static inline bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* What follows the prefix, or NULL when the string does not begin with it. */
static inline const char *text_after(const char *string, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}

bool text_ends_with(const char *string, const char *suffix);

/* The candidate that takes the fewest edits to become `word`; NULL when there are none. */
const char *text_nearest(const struct strings *candidates, const char *word);

/* FNV-1a: for naming files, never for trust. */
uint64_t text_hash(const void *data, size_t size);
