/* What a hold on a layer is about; see hold.h. */
#pragma once

#include "ids/maps.h"
#include "layer/beneath.h"

/* All that is needed to end a hold, even without the container's record. */
struct hold_terms {
	uint32_t version;
	struct covered_root root;
	const char *layer;	   /* as engine_layer.path */
	const char *pinned;	   /* see hold_pin(); or NULL */
	bool is_upper;		   /* that is an overlay's upper directory, and may have an annex */
	bool writes_upper;	   /* the container's writes go there, and not to scratch space */
	bool adopts;		   /* see layer/adopt.h */
	struct strings volumes;	   /* the sources of those in which it adopts */
	struct strings kept_paths; /* the scratch space that is to be saved, if any */
	struct id_maps remap;
};

enum hold_mount {
	HOLD_UPPER, /* the upper layer in scratch space */
	HOLD_FILES, /* as lasting_trees.files */
	HOLD_MOUNTS,
};
