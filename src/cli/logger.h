/* The programs' log: runc's two formats, in a file or on stderr. Messages stay on one line. */
#pragma once

#include <stdbool.h>

#include "base/log.h"

/* `path` may be NULL for stderr. `format` is "text", "json", or NULL for text. */
int logger_open(const char *path, const char *format, bool debug, struct error *err);

/* For a command whose caller parses stdout and stderr together: warnings go only to a file. */
void logger_keep_stderr_clean(void);

/*
 * For a server, after logger_open(): a line that the reader of a pipe, a socket or a terminal has
 * no room for is dropped. The log says how many were, once it can.
 */
void logger_never_wait(void);

/* The error that ends a command goes to the log, and always to stderr too. */
void logger_fatal(const char *message);
