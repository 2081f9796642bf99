/*
 * Scratch space that lasts. It lives in a tmpfs while the container runs, is saved into the
 * engine's layer when the container is paused or ends, and is loaded again at the next start, so
 * that the cap goes on counting it. Both trees are the container's work, and so hostile.
 */
#pragma once

#include "ids/maps.h"

struct lasting_trees {
	int layer; /* the engine's root, with the ids of the image */
	int files; /* the container's, without the config's mounts, and writable all over */
	const struct id_maps *remap; /* from the one's ids to the other's; empty without a remap */
	const struct strings *paths;
};

struct lasting_terms {
	int upper; /* the tmpfs's part of the overlay */

	/* The container has ended: what the layer can never hold is left out, with a warning. */
	bool is_final;

	/* Since this time of day, in nanoseconds, the layer has been the engine's again; or 0. */
	uint64_t returned;
};

/*
 * Makes the layer equal to the files wherever the upper layer shows a change. The container must be
 * frozen or dead. After a failure it can be called again.
 */
int lasting_save(const struct lasting_trees *trees, const struct lasting_terms *terms,
		 struct error *err);

/* What earlier runs left in the layer. */
struct lasting_load {
	uint64_t since; /* the first save */
	uint64_t bytes, inodes;
	bool is_partial; /* not all of it found room */
};

/* 1 where scratch space was ever saved there. Begins `load`. */
int lasting_was_saved(int layer, struct lasting_load *load, struct error *err);

/* Copies that into the tmpfs, as far as it fits. */
int lasting_load(const struct lasting_trees *trees, struct lasting_load *load, struct error *err);
