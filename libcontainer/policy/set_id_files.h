/*
 * The set-id files that a tree of the host already holds. Whoever may write one can put another
 * program into it through a shared mapping, which unlike write() leaves its privilege in place, and
 * no filter can see that. So a container gets them read-only.
 */
#pragma once

#include "base/list.h"

/* How many names are looked at for one container, so that a large tree does not delay its start. */
#define SET_ID_SEARCH_LIMIT 4096

struct set_id_search {
	struct arena *arena;
	size_t seen;	      /* past the limit, the search is not complete */
	struct strings found; /* as the container will see them */
};

/* Searches `source`, a file or a directory that is mounted on `destination`, from the top down. */
void set_id_files_search(struct set_id_search *search, const char *source, const char *destination);
