/* Whether a user of the host can reach what a container writes. What cannot be told counts as yes.
 */
#pragma once

#include "policy/places.h"

/* What the questions about one container share. Fill in the first three. */
struct exposure {
	const struct locator *locator;
	uid_t caller;
	gid_t container_root_group; /* on the host; 0 without mappings */
	struct strings closed;	    /* directories that keep users out */
};

/*
 * No, only if every path to the place, to a part of it or to a mount below it leads through a
 * closed directory. The place itself never counts as one, since the container can open it.
 */
bool is_exposed(struct exposure *exposure, const struct place *place);
