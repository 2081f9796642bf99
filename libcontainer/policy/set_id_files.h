/*
 * The set-id files that a tree of the host already holds. Whoever may write one can put another
 * program into it through a shared mapping, which unlike write() leaves its privilege in place, and
 * no filter can see that. So a container gets them read-only.
 */
#pragma once

#include "base/list.h"

struct set_id_search {
	struct arena *arena;
	uint64_t limit; /* of names for one container; 0 for none */
	uint64_t seen;
	struct strings found; /* as the container will see them */
};

static inline bool set_id_search_was_cut(const struct set_id_search *search)
{
	return search->limit && search->seen > search->limit;
}

/* Searches `source`, a file or a directory that is mounted on `destination`, from the top down. */
void set_id_files_search(struct set_id_search *search, const char *source, const char *destination);
