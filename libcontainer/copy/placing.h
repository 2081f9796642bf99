/* Where a copy lands, as cp has it. */
#pragma once

#include "copy/copy.h"

struct placing {
	int dir;
	const char *name;  /* in it; "." for the directory itself */
	bool is_directory; /* the caller said so: it does not become a file */
};

/*
 * As copy_as(). Where a directory has the place's name, the copy goes inside it as `source_name`,
 * or with a `source_name` of NULL is merged into it.
 */
int copy_to_place(struct copy *copy, int source, const char *source_name,
		  const struct placing *place, struct error *err);

/* Whether a path ends in "/" or "/.". */
bool path_names_directory(const char *path);

/* Follows no link. A `name` of "" is `dir` itself. */
bool entry_is_directory(int dir, const char *name);
