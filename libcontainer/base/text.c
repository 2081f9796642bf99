#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

char *text_reserve(struct text *text, size_t size)
{
	if (!text->data || size >= text->capacity - text->length) {
		size_t capacity = MAX(MAX(2 * text->capacity, text->length + size + 1), 64);
		char *grown = arena_array(text->arena, capacity, 1);

		if (text->data)
			memcpy(grown, text->data, text->length);
		text->data = grown;
		text->capacity = capacity;
	}
	return text->data + text->length;
}

void text_add_bytes(struct text *text, const void *data, size_t size)
{
	char *end = text_reserve(text, size);

	if (size)
		memcpy(end, data, size);
	end[size] = '\0';
	text->length += size;
}

void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...)
{
	size_t length = 32;
	size_t room;

	do {
		char *end = text_reserve(text, length);
		va_list args;

		room = text->capacity - text->length;
		va_start(args, format);
		length = (size_t)vsnprintf(end, room, format, args);
		va_end(args);
		if (length == (size_t)-1)
			out_of_memory();
	} while (length >= room);
	text->length += length;
}

const char *text_string(const struct text *text)
{
	return text->data ? text->data : "";
}

size_t utf8_character_length(const char *data, size_t size)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)data;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t point = bytes[0] & (0x7fU >> length);

	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	if (point < smallest[length] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		return 0;
	return length;
}

size_t utf8_bom_length(const char *data, size_t size)
{
	return size >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

const char *text_printable(struct arena *arena, const char *string)
{
	struct text out = {.arena = arena};
	const char *end = string + strlen(string);

	while (string < end) {
		unsigned char first = (unsigned char)string[0];
		size_t length = utf8_character_length(string, (size_t)(end - string));
		bool c1_control = length == 2 && first == 0xc2 && (unsigned char)string[1] < 0xa0;

		if (length == 0 || first < 0x20 || first == 0x7f || c1_control) {
			text_printf(&out, "\\x%02x", first);
			length = 1;
		} else {
			text_add_bytes(&out, string, length);
		}
		string += length;
	}
	return text_string(&out);
}

struct strings text_split(struct arena *arena, const char *string, const char *separators)
{
	struct strings pieces = {0};
	char *rest = arena_strdup(arena, string);

	while (rest) {
		const char *piece = strsep(&rest, separators);

		if (*piece)
			strings_add(arena, &pieces, piece);
	}
	return pieces;
}

struct strings text_lines(struct arena *arena, const char *string)
{
	return text_split(arena, string + utf8_bom_length(string, strnlen(string, 3)), "\r\n");
}

const char *text_join(struct arena *arena, const struct strings *pieces, const char *separator)
{
	struct text out = {.arena = arena};

	FOR_EACH(piece, pieces) {
		if (piece != pieces->items)
			text_add(&out, separator);
		text_add(&out, *piece);
	}
	return text_string(&out);
}

bool text_ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string);
	size_t suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

/* Levenshtein's distance between the words' beginnings, in either case. */
static size_t edit_distance(const char *a, const char *b)
{
	enum { LONGEST = 64 };
	size_t row[LONGEST + 1];
	size_t b_length = strnlen(b, LONGEST);

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 0; i < LONGEST && a[i]; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_length; j++) {
			bool differ = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
			size_t best = MIN(diagonal + differ, MIN(row[j], row[j + 1]) + 1);

			diagonal = row[j + 1];
			row[j + 1] = best;
		}
	}
	return row[b_length];
}

const char *text_nearest(const struct strings *candidates, const char *word)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	FOR_EACH(candidate, candidates) {
		size_t distance = edit_distance(*candidate, word);

		if (distance < least) {
			least = distance;
			nearest = *candidate;
		}
	}
	return nearest;
}

uint64_t text_hash(const void *data, size_t size)
{
	const unsigned char *bytes = data;
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ bytes[i]) * 0x100000001b3;
	return hash;
}
