#include "policy/pass.h"

#include <stdarg.h>
#include <stdio.h>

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

void pass_refuse(const struct pass *pass, const char *remedy, const char *setting,
		 const char *format, ...)
{
	char what[MAX_SENTENCE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	*list_add(pass->arena, pass->changes) = (struct change){
		.setting = setting,
		.text = arena_printf(pass->arena,
				     "policy \"%.200s\" refuses %s; %s %s in a policy of your own, "
				     "or use the runtime redoubt-compat",
				     pass->policy->name, text_printable(pass->arena, what), remedy,
				     setting),
		.refused = true,
	};
}

int pass_verdict(const struct pass *pass, struct error *err)
{
	FOR_EACH(change, pass->changes)
		if (change->refused)
			return fail_code(err, EPERM, "%s", change->text);
	return 0;
}
