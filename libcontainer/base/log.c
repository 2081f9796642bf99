#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static log_sink *current_sink;
static enum log_level verbosity = LOG_LEVEL_WARNING;

void log_set_sink(log_sink *sink, enum log_level most)
{
	current_sink = sink;
	verbosity = most;
}

enum log_level log_verbosity(void)
{
	return verbosity;
}

void log_message(enum log_level level, const char *format, ...)
{
	char message[sizeof(((struct error *)0)->text) + 256];
	int saved = errno;
	va_list args;

	if (!current_sink || level > verbosity)
		return;
	va_start(args, format);
	(void)vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	current_sink(level, message);
	errno = saved;
}
