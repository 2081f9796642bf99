/*
 * An image as a container with a user namespace needs it: with that container's id maps in place of
 * those that it was made with, and open to that container's root, as which CRIU reads it. The
 * shadow is an overlay, so the image itself is neither copied nor changed.
 */
#pragma once

#include "checkpoint/subject.h"

/*
 * Mounts it, and those of its pre-dumps, in the working directory, which must be on a tmpfs in a
 * mount namespace of the caller's own. Returns a descriptor of it.
 */
int shadow_mount(const struct subject *subject, int image, struct error *err);
