#include "policy/wildcards.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

bool matches_any(const char *const *patterns, const char *text)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	return false;
}

/* Copies the first name, and returns what follows it. */
static const char *take_name(const char *path, const char *ends, char name[NAME_MAX + 1])
{
	size_t length = strcspn(path, ends);

	*(char *)mempcpy(name, path, length < NAME_MAX ? length : NAME_MAX) = '\0';
	return path + length + (path[length] == '/');
}

enum relation relate_to_pattern(const char *path, const char *pattern)
{
	char wanted[NAME_MAX + 1];
	char name[NAME_MAX + 1];

	while (*pattern && *pattern != ' ') {
		if (!*path)
			return ABOVE;

		/* Most comparisons end here. */
		if (*path != *pattern && !strchr("*?[\\", *pattern))
			return APART;
		path = take_name(path, "/", name);
		pattern = take_name(pattern, "/ ", wanted);
		if (fnmatch(wanted, name, 0) != 0)
			return APART;
	}
	return *path ? BELOW : SAME;
}
