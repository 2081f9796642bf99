/* What redoubt-inside tells the front, in the records of inside.h, and how it finds a path. */
#pragma once

#include "base/text.h"
#include "serve/inside/inside.h"

/* Absolute and clean; see inside.h. */
const char *inside_resolve(struct arena *arena, const char *path);

/* The file's entry. A link is not followed. */
int report_entry(const char *path, struct error *err);

/* With the entry, if the file is still there. */
int report_change(const char *path, const char *name, enum file_change change, struct error *err);

void report_error(const struct error *failure);
