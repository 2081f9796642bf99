#include "base/error.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define ELLIPSIS "..."

const char *errno_text(int code)
{
	static __thread char text[64];
	const char *description = strerrordesc_np(code);

	(void)snprintf(text, sizeof(text), "%s", description ? description : "unknown error");
	if (islower((unsigned char)text[1]))
		text[0] = (char)tolower((unsigned char)text[0]);
	return text;
}

/* Formats "HEAD: CAUSE". When that is too long the head is cut, since callers match the cause. */
__attribute__((format(printf, 4, 0))) static void
compose(struct error *err, int code, const char *cause, const char *format, va_list args)
{
	char text[sizeof(err->text)];
	size_t cause_length = cause ? strnlen(cause, sizeof(text) - 128) : 0;
	size_t room = sizeof(text) - cause_length - strlen(": ");
	size_t length;

	if ((size_t)vsnprintf(text, room, format, args) >= room)
		memcpy(text + room - sizeof(ELLIPSIS), ELLIPSIS, sizeof(ELLIPSIS));
	length = strlen(text);
	if (cause)
		(void)snprintf(text + length, sizeof(text) - length, ": %.*s", (int)cause_length,
			       cause);
	memcpy(err->text, text, strlen(text) + 1);
	err->code = code;
	errno = code;
}

void error_set(struct error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(err, code, NULL, format, args);
	va_end(args);
}

void error_set_errno(struct error *err, const char *format, ...)
{
	int code = errno;
	va_list args;

	va_start(args, format);
	compose(err, code, errno_text(code), format, args);
	va_end(args);
}

void error_prefix(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	compose(err, err->code, err->text, format, args);
	va_end(args);
}
