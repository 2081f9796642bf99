/* What an OCI layout of one image says about it. Each blob is checked against its digest. */
#pragma once

#include "image/image.h"

/* Fills the digest, variables, working directory and user, and tells how layers are packed. */
int manifest_read_image(struct arena *arena, int layout, struct image *image, bool *has_zstd,
			struct error *err);
