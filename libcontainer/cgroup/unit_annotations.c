#include <ctype.h>

#include "base/number.h"
#include "cgroup/unit.h"

static const struct integer_type {
	const char *keyword;
	const char *signature;
	int64_t least;
	uint64_t most;
} integer_types[] = {
	{"int32 ", "i", INT32_MIN, INT32_MAX}, /* the default */
	{"byte ", "y", 0, UINT8_MAX},	       {"int16 ", "n", INT16_MIN, INT16_MAX},
	{"uint16 ", "q", 0, UINT16_MAX},       {"uint32 ", "u", 0, UINT32_MAX},
	{"int64 ", "x", INT64_MIN, INT64_MAX}, {"uint64 ", "t", 0, UINT64_MAX},
};

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " ");
}

/* Moves *text past "uint64 " or "@t ", where one stands. */
static const struct integer_type *take_integer_type(const char **text)
{
	for (size_t i = 0; i < ARRAY_SIZE(integer_types); i++) {
		const struct integer_type *type = &integer_types[i];
		const char marker[] = {'@', type->signature[0], ' ', '\0'};
		const char *rest = text_after(*text, type->keyword) ?: text_after(*text, marker);

		if (rest) {
			*text = skip_spaces(rest);
			return type;
		}
	}
	return integer_types;
}

static bool parse_integer(const char *text, struct unit_property *property)
{
	const struct integer_type *type = take_integer_type(&text);
	uint64_t magnitude;

	property->type = type->signature;
	if (*text == '-')
		return parse_i64(text, &property->number) && property->number >= type->least;
	if (!parse_u64(text, &magnitude) || magnitude > type->most)
		return false;
	property->number = (int64_t)magnitude;
	return true;
}

/* Adds a quoted string to the list, and returns what follows it, or NULL. */
static const char *take_string(struct arena *arena, const char *text, struct strings *list)
{
	struct text value = {.arena = arena};
	char quote = *text++;

	if (quote != '\'' && quote != '"')
		return NULL;
	for (; *text != quote; text++) {
		if (*text == '\\' && !strchr("\\'\"", *++text))
			return NULL;
		if (!*text)
			return NULL;
		text_add_bytes(&value, text, 1);
	}
	strings_add(arena, list, text_string(&value));
	return skip_spaces(text + 1);
}

static bool parse_strings(struct arena *arena, const char *text, struct unit_property *property)
{
	property->type = "as";
	for (text = skip_spaces(text + 1); *text != ']';) {
		text = take_string(arena, text, &property->texts);
		if (!text || (*text != ',' && *text != ']'))
			return false;
		text = skip_spaces(text + (*text == ','));
	}
	return !text[1];
}

static bool parse_value(struct arena *arena, const char *text, struct unit_property *property)
{
	text = text_after(text, "@as ") ?: text;
	if (text_equal(text, "true") || text_equal(text, "false")) {
		property->type = "b";
		property->number = text[0] == 't';
		return true;
	}
	if (*text == '[')
		return parse_strings(arena, text, property);
	if (*text != '\'' && *text != '"')
		return parse_integer(text, property);
	text = take_string(arena, text, &property->texts);
	if (!text || *text)
		return false;
	property->type = "s";
	property->text = property->texts.items[0];
	return true;
}

/* Unit files say "TimeoutStopSec" where the bus has only "TimeoutStopUSec". */
static bool is_in_seconds(const char *name)
{
	size_t length = strlen(name);

	return length > 3 && text_ends_with(name, "Sec") &&
	       islower((unsigned char)name[length - 4]);
}

static bool parse_seconds(struct arena *arena, const char *text, struct unit_property *property)
{
	uint64_t nanoseconds;

	take_integer_type(&text);
	if (!parse_duration(text, &nanoseconds))
		return false;
	property->name =
		arena_printf(arena, "%.*sUSec", (int)strlen(property->name) - 3, property->name);
	property->type = "t";
	property->number = (int64_t)(nanoseconds / 1000);
	return true;
}

static bool is_property_name(const char *name)
{
	size_t length = 0;

	while (isalpha((unsigned char)name[length]))
		length++;
	return length >= 3 && !name[length];
}

int unit_add_annotations(struct unit_properties *list, const struct pairs *annotations,
			 struct error *err)
{
	FOR_EACH(entry, annotations) {
		struct unit_property property = {text_after(entry->key, "org.systemd.property.")};
		const char *value = skip_spaces(entry->value ?: "");

		if (!property.name)
			continue;
		if (!is_property_name(property.name))
			return fail(err, "annotation %s: not the name of a property", entry->key);
		if (!(is_in_seconds(property.name) ? parse_seconds : parse_value)(list->arena,
										  value, &property))
			return fail(err,
				    "annotation %s: expected a value such as true, 'text', "
				    "['a', 'b'] or uint64 5",
				    entry->key);
		*list_add(list->arena, list) = property;
	}
	return 0;
}
