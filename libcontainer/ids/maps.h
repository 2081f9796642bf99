/* The maps between a container's ids and the host's, and what they mean for a file. */
#pragma once

#include "copy/copy.h"
#include "spec/spec.h"

struct id_maps {
	struct id_mappings uids, gids;
};

#define NO_ID_MAPS ((struct id_maps){.uids.count = 0})

bool id_maps_equal(const struct id_maps *a, const struct id_maps *b);

/* The maps that lead the other way. */
struct id_maps id_maps_invert(struct arena *arena, const struct id_maps *maps);

/* The maps that do what `first` and then `second` do. */
struct id_maps id_maps_compose(struct arena *arena, const struct id_maps *first,
			       const struct id_maps *second);

/* An id that the maps lack stays as it is, and so does the -1 that chown() takes for "no change".
 */
struct owner id_maps_apply(const struct id_maps *maps, struct owner owner);

/*
 * The same for the ids within an extended attribute: an ACL's, and the root that a file capability
 * is meant for. Works in place, and returns the new size, which is never larger.
 */
size_t id_maps_apply_to_attribute(const struct id_maps *maps, const char *name, void *value,
				  size_t size);

/* For an id that must be mapped. `maps` may be NULL, which maps every id to itself. */
int id_maps_to_host(const struct id_maps *maps, bool group, uint32_t id, uint32_t *host_id,
		    struct error *err);
