/* Getting at an engine's root while a view lies on it. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct covered_root {
	const char *path;
	uint64_t device; /* of the engine's mount, as the mount table gives it */
};

/* Takes away what lies on it, and opens it. The error is ENOENT where the engine's mount is gone.
 */
int beneath_uncover(const struct covered_root *root, struct error *err);

/* The same, but the engine goes on seeing what lies on it. */
int beneath_open(const struct covered_root *root, struct error *err);

/* Has an overlay forget the names that it has looked up, after another one wrote its layer. */
int beneath_refresh(int overlay, struct error *err);
