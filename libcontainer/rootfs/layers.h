/* The directories that an engine's overlay is made of, for kernels that cannot idmap an overlay. */
#pragma once

#include "base/mount_table.h"

/* The layers as the mount table spells them, topmost first: the upper one, then the lower ones. */
int layers_parse(struct arena *arena, const char *super_options, struct strings *layers,
		 struct error *err);

/* The same as absolute paths. */
int layers_find(struct arena *arena, const struct mount_entry *overlay, struct strings *layers,
		struct error *err);
