#include "policy/pass.h"

#include <stdarg.h>
#include <stdio.h>

#include "policy/needs.h"
#include "policy/refusals.h"

#define MAX_SENTENCE 1024 /* so that a refusal's way out always fits in an error */

void pass_note(const struct pass *pass, const char *setting, const char *format, ...)
{
	char text[MAX_SENTENCE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	*list_add(pass->arena, pass->changes) =
		(struct change){setting, arena_strdup(pass->arena, text)};
}

/* An annotation that tightened the setting would tighten any other policy's too. */
static bool was_annotated(const struct pass *pass, const char *key)
{
	return strings_contain(&pass->policy->annotated, key);
}

static struct advice gather_advice(const struct pass *pass, const struct way_out *way)
{
	struct advice asked = {0}, all = {0};

	(way->listed ? advice_list : advice_set)(pass->arena, &asked, way->key, way->value, NULL);
	advice_merge(pass->arena, &asked, &way->more);
	advice_merge(pass->arena, &all, &asked);
	FOR_EACH(opening, &asked)
		needs_of_setting(pass, opening->key, opening->value, &all);
	needs_add(pass, way->needs, &all);
	return all;
}

/* Names each other key once, and gives the first reason. */
static void tell_needs(struct text *out, const struct advice *advice, const char *own_key)
{
	struct strings others = {0};
	const char *why = NULL;

	FOR_EACH(opening, advice) {
		if (text_equal(opening->key, own_key) ||
		    opening != advice_find(advice, opening->key))
			continue;
		strings_add(out->arena, &others,
			    opening->listed ? arena_printf(out->arena, "more in %s", opening->key)
					    : arena_printf(out->arena, "\"%s\": %s", opening->key,
							   opening->value));
		why = why ?: opening->why;
	}
	if (others.count)
		text_printf(out, " (to work, it also needs %s%s%s)",
			    text_join(out->arena, &others, ", "), why ? ", since " : "", why ?: "");
}

static const char *tell_way_out(struct arena *arena, const struct way_out *way,
				const struct advice *advice)
{
	struct text out = {.arena = arena};

	if (way->instead)
		text_printf(&out, "%s, or ", way->instead);
	if (way->verb)
		text_printf(&out, "%s %s", way->verb, way->key);
	else if (way->listed)
		text_printf(&out, "list \"%.100s\" under %s", way->value, way->key);
	else
		text_printf(&out, "set %s to \"%s\"", way->key, way->value);
	tell_needs(&out, advice, way->key);
	return text_printable(arena, text_string(&out));
}

void pass_refuse(const struct pass *pass, struct way_out way, const char *format, ...)
{
	struct change refusal = {.setting = way.key, .refused = true, .instead = way.instead};
	char what[MAX_SENTENCE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	refusal.what = text_printable(pass->arena, what);
	if (!way.value) {
		refusal.way_out = way.verb;
	} else if (was_annotated(pass, way.key)) {
		refusal.way_out =
			arena_printf(pass->arena, "remove the annotation redoubt.%s", way.key);
	} else {
		refusal.advice = gather_advice(pass, &way);
		refusal.way_out = tell_way_out(pass->arena, &way, &refusal.advice);
	}
	refusal.text = arena_printf(pass->arena, "policy \"%.200s\" refuses %s; %s",
				    pass->policy->name, refusal.what, refusal.way_out);
	*list_add(pass->arena, pass->changes) = refusal;
}

int pass_verdict(const struct pass *pass, struct error *err)
{
	FOR_EACH(change, pass->changes)
		if (change->refused)
			return fail_code(err, EPERM, "%s",
					 refusals_message(pass->arena, pass->policy, pass->changes,
							  pass->is_jobs));
	return 0;
}
