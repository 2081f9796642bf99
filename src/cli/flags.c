#include "cli/flags.h"

#include "base/number.h"
#include "base/text.h"

static const struct flag *find_flag(const struct flag *flag, const char *name)
{
	for (; flag && flag->name; flag++)
		if (text_equal(flag->name, name) ||
		    (name[0] && name[0] == flag->letter && !name[1]))
			return flag;
	return NULL;
}

static int store(struct arena *arena, const struct flag *flag, const char *value, void *options,
		 struct error *err)
{
	static const struct named_value truths[] = {
		{"true", 1}, {"1", 1}, {"false", 0}, {"0", 0}, {0}};
	const struct named_value *truth = named_value_find(truths, value);
	void *place = (char *)options + flag->offset;

	if (flag->kind == FLAG_TEXT)
		*(const char **)place = value;
	else if (flag->kind == FLAG_TEXTS)
		strings_add(arena, place, value);
	else if (flag->kind == FLAG_SWITCH && truth)
		*(bool *)place = truth->value;
	else if (flag->kind == FLAG_SWITCH || !parse_u32(value, place))
		return fail(err, "invalid value \"%s\" for flag -%s: expected %s", value,
			    flag->name,
			    flag->kind == FLAG_SWITCH ? "true or false" : "a number, such as 2");
	return 0;
}

int flags_parse(struct arena *arena, const struct flag *flags, enum flag_order order,
		const char *const *words, void *options, struct command_line *line,
		struct error *err)
{
	bool flags_ended = false;

	*line = (struct command_line){0};
	for (; *words; words++) {
		const char *word = *words;
		const struct flag *flag;
		const char *value;
		const char *name;

		if (flags_ended || word[0] != '-' || !word[1]) {
			strings_add(arena, &line->args, word);
			flags_ended |= order == FLAGS_FIRST;
			continue;
		}
		if (text_equal(word, "--")) {
			flags_ended = true;
			continue;
		}
		word += word[1] == '-' ? 2 : 1;
		name = arena_copy(arena, word, strcspn(word, "="));
		if (text_equal(name, "h") || text_equal(name, "help")) {
			line->wants_help = true;
			return 0;
		}
		flag = find_flag(flags, name);
		if (!flag)
			return fail(err, "flag provided but not defined: -%s", name);
		if (word[strlen(name)])
			value = word + strlen(name) + 1;
		else
			value = flag->kind == FLAG_SWITCH ? "true" : *++words;
		if (!value)
			return fail(err, "flag needs an argument: -%s", name);
		if (store(arena, flag, value, options, err) < 0)
			return -1;
	}
	return 0;
}

void flags_print_help(FILE *out, const struct flag *flags)
{
	enum { HELP_COLUMN = 32 };

	for (const struct flag *flag = flags; flag && flag->name; flag++) {
		int width;

		if (!flag->help)
			continue;
		width = fprintf(out, "   --%s", flag->name);
		if (flag->letter)
			width += fprintf(out, ", -%c", flag->letter);
		if (flag->value)
			width += fprintf(out, " %s", flag->value);
		fprintf(out, "%*s%s\n", width < HELP_COLUMN - 2 ? HELP_COLUMN - width : 2, "",
			flag->help);
	}
}
