/*
 * The audit log's file: lines that stay whole while many processes add to it. It is opened anew for
 * each line, so rotating it takes a rename and no signal.
 */
#pragma once

#include "base/text.h"

/*
 * Adds `line` and a newline, or nothing at all. A missing file is made, for its owner alone, and
 * so is its directory. Whoever else holds the file's lock delays this by a second at most.
 */
int audit_log_append(const char *path, const struct text *line, struct error *err);

/* Fails where a line could plainly not be added now, as on a full disk. Adds nothing. */
int audit_log_check(const char *path, struct error *err);
