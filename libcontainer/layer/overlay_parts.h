/* The directories that an overlay is made of, as the mount table tells them. */
#pragma once

#include "base/mount_table.h"

struct overlay_parts {
	const char *upper;    /* NULL where it takes no writes */
	const char *work;     /* which goes with that */
	struct strings lower; /* topmost first */
	const char *format;   /* the options that decide how the upper layer is written: ",a,b=c" */
};

/* With the paths as the table spells them. */
int overlay_parts_parse(struct arena *arena, const char *super_options, struct overlay_parts *parts,
			struct error *err);

/* With absolute paths. The error is ENOENT where they cannot be reached from here. */
int overlay_parts_find(struct arena *arena, const struct mount_entry *overlay,
		       struct overlay_parts *parts, struct error *err);
