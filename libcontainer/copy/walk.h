/* Where a copy stands. Only the two directories at hand are open; the way back is by "..". */
#pragma once

#include "base/text.h"
#include "copy/copy.h"

/* A pair of directories. It lasts as long as the walk, so that hard links can find their way. */
struct walk_level {
	struct walk_level *parent;
	const char *name;
	unsigned depth; /* 0 at the top */
	size_t path_length;
	struct stat source, target;
	struct strings names; /* to visit */
	size_t next;
	bool takes_attributes;
};

struct walk {
	struct arena arena;
	struct copy *copy;
	struct walk_level *level;
	int from, to;
	int top;	  /* of the destination; the caller's */
	struct text path; /* of the entry at hand */

	/* Search trees of the files that have several names, in the source and as a mirror found
	 * them. */
	void *linked_sources, *kept_targets;
};

static inline struct owner copy_owner_for(const struct copy *copy, const struct stat *source)
{
	const struct owner owner = {source->st_uid, source->st_gid};

	if (copy->style == COPY_PLAIN)
		return copy->owner;
	return copy->map_owner ? copy->map_owner(copy->context, owner) : owner;
}
