/*
 * Messages that are not failures. The library hands them to the sink that the program installed,
 * and drops them where there is none.
 */
#pragma once

#include "base/error.h"

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_DEBUG };

/* The message is raw text: the sink escapes it for wherever it goes. */
typedef void log_sink(enum log_level level, const char *message);

/* Sends every message up to the level `most` to `sink`. */
void log_set_sink(log_sink *sink, enum log_level most);

/* The level that log_set_sink() was given. */
enum log_level log_verbosity(void);

/* Keeps errno. */
void log_message(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

#define log_warning(...) log_message(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_debug(...) log_message(LOG_LEVEL_DEBUG, __VA_ARGS__)
