/* tools.json: what clients are told of the tools, and what their arguments are checked against. */
#pragma once

#include "json/value.h"

/* An object with "instructions" and "tools". */
const struct json *catalog_load(struct arena *arena);

/* The schema of that tool's arguments; NULL where there is no such tool. */
const struct json *catalog_schema(const struct json *catalog, const char *tool);

/* Knows the keywords that tools.json uses. An argument that is null counts as left out. */
int catalog_check(const struct json *schema, const struct json *arguments, struct error *err);
