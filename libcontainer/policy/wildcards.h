/* Matching paths against the shell's patterns. */
#pragma once

#include <stdbool.h>

/* `patterns` ends with NULL. Here a "*" matches slashes too. */
bool matches_any(const char *const *patterns, const char *text);

/* Where a path lies, seen from another. */
enum relation { APART, ABOVE, SAME, BELOW };

/* For relative paths, name by name. The pattern ends at a space, or with the string. */
enum relation relate_to_pattern(const char *path, const char *pattern);
