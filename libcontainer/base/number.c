#include "base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/list.h"

struct unit {
	const char *name;
	uint64_t factor;
};

/* clang-format off */
static const struct unit size_units[] = {
	{"", 1}, {"b", 1},
	{"k", KIB}, {"kb", KIB}, {"ki", KIB}, {"kib", KIB},
	{"m", MIB}, {"mb", MIB}, {"mi", MIB}, {"mib", MIB},
	{"g", GIB}, {"gb", GIB}, {"gi", GIB}, {"gib", GIB},
	{"t", GIB * KIB}, {"tb", GIB * KIB}, {"ti", GIB * KIB}, {"tib", GIB * KIB},
	{0},
};

static const struct unit time_units[] = {
	{"ns", 1}, {"us", 1000}, {"ms", NS_PER_MS},
	{"s", NS_PER_SECOND}, {"sec", NS_PER_SECOND},
	{"m", 60 * NS_PER_SECOND}, {"min", 60 * NS_PER_SECOND},
	{"h", 3600 * NS_PER_SECOND}, {"d", 86400 * NS_PER_SECOND},
	{0},
};
/* clang-format on */

/* The take_*() functions read from *text and move it on. */
static bool take_digits(const char **text, uint64_t *out)
{
	const char *start = *text;
	uint64_t value = 0;

	for (; isdigit((unsigned char)**text); ++*text)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, **text - '0', &value))
			return false;
	*out = value;
	return *text != start;
}

static const struct unit *take_unit(const char **text, const struct unit *units)
{
	size_t length = 0;

	*text += **text == ' ' && isalpha((unsigned char)(*text)[1]);
	while (isalpha((unsigned char)(*text)[length]))
		length++;
	for (; units->name; units++) {
		if (strlen(units->name) == length && strncasecmp(units->name, *text, length) == 0) {
			*text += length;
			return units;
		}
	}
	return NULL;
}

/* Takes "1.5" and a unit. */
static bool take_quantity(const char **text, const struct unit *units, uint64_t *out)
{
	const char *fraction = NULL;
	const struct unit *unit;
	size_t places = 0;
	uint64_t whole = 0;
	uint64_t part = 0;

	if (**text != '.' && !take_digits(text, &whole))
		return false;
	if (**text == '.') {
		fraction = *text + 1;
		places = strspn(fraction, "0123456789");
		if (places == 0)
			return false;
		*text = fraction + places;
	}
	unit = take_unit(text, units);
	if (!unit)
		return false;
	while (places--)
		part = (part + (uint64_t)(fraction[places] - '0') * unit->factor) / 10;
	return !__builtin_mul_overflow(whole, unit->factor, out) &&
	       !__builtin_add_overflow(*out, part, out);
}

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *out)
{
	uint64_t value;

	if (!take_quantity(&text, units, &value) || *text)
		return false;
	*out = value;
	return true;
}

bool parse_u64(const char *text, uint64_t *out)
{
	uint64_t value;

	if (!take_digits(&text, &value) || *text)
		return false;
	*out = value;
	return true;
}

bool parse_u32(const char *text, uint32_t *out)
{
	uint64_t value;

	if (!parse_u64(text, &value) || value > UINT32_MAX)
		return false;
	*out = (uint32_t)value;
	return true;
}

bool parse_i64(const char *text, int64_t *out)
{
	bool negative = *text == '-';
	uint64_t magnitude;

	if (!parse_u64(text + negative, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
		return false;
	*out = (int64_t)(negative ? -magnitude : magnitude);
	return true;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	return parse_quantity(text, size_units, bytes);
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct unit bare[] = {{"", NS_PER_SECOND}, {0}};
	uint64_t total = 0;
	uint64_t part;

	if (parse_quantity(text, bare, nanoseconds))
		return true;
	do {
		if (!take_quantity(&text, time_units, &part) ||
		    __builtin_add_overflow(total, part, &total))
			return false;
	} while (*text);
	*nanoseconds = total;
	return true;
}

bool parse_bit_list(const char *text, unsigned long *mask, size_t bit_count)
{
	const size_t word_bits = sizeof(*mask) * CHAR_BIT;
	bool any = false;

	while (*(text += strspn(text, ", \n"))) {
		uint64_t first;
		uint64_t last;

		if (!take_digits(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_digits(&text, &last))
				return false;
		}
		text += strspn(text, " \n");
		if (first > last || last >= bit_count || (*text && *text != ','))
			return false;
		for (uint64_t bit = first; bit <= last; bit++)
			mask[bit / word_bits] |= 1UL << (bit % word_bits);
		any = true;
	}
	return any;
}

const char *format_size(struct arena *arena, uint64_t bytes)
{
	static const char *const names[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
	size_t unit = 0;

	while (bytes && bytes % KIB == 0 && unit + 1 < ARRAY_SIZE(names)) {
		bytes /= KIB;
		unit++;
	}
	return arena_printf(arena, "%" PRIu64 " %s", bytes, names[unit]);
}
