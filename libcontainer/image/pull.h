/* Bringing an image into the store: skopeo copies it into a layout, and umoci unpacks that. */
#pragma once

#include "image/draft.h"
#include "image/reference.h"

struct pull_order {
	const struct reference *reference;
	struct local_source source; /* for a local reference */
	bool shows_progress;
};

/* Works in the empty draft. Leaves the image stored, named and held. */
int pull_image(const struct draft *draft, const struct pull_order *order, struct image *image,
	       struct error *err);
