/*
 * descriptors.json, which runc's images have too: the names of the pipes through which the
 * container talked to its caller. A restore puts its own caller's streams in their places.
 */
#pragma once

#include "checkpoint/subject.h"

/* The container must be frozen. */
int stdio_pipes_store(const struct subject *subject, int image, struct error *err);

/*
 * Fills three names, with NULL for a stream that was no pipe. `has_manifest` is whether the image
 * has one: an image of ours that has lost it is an error.
 */
int stdio_pipes_load(struct arena *arena, int image, bool has_manifest, const char *names[3],
		     struct error *err);
