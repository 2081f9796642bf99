/*
 * Podman's `cp` enters the container's mounts and writes there as the host's root. Its files have
 * ids that the container does not, until they are given to it.
 */
#pragma once

#include "ids/maps.h"

/*
 * The maps for an idmapped root or volume that such a writer must get into. The kernel lets nobody
 * make a file whose owner it cannot store, so the host's ids are given some that no image has.
 */
struct id_maps adopt_widen(struct arena *arena, const struct id_maps *remap);

/* Gives the container those of its `files` that `upper`, its own layer, holds. */
int adopt_files(const struct id_maps *remap, int upper, int files, struct error *err);

/*
 * The same for the host's directory behind a volume. Nothing says where the writer has been, so it
 * looks at no more than that many entries, the shallowest first.
 */
#define ADOPT_MOST_ENTRIES 20000
void adopt_in_volume(const char *path);
