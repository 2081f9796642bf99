/* Our lines inside someone else's TOML file: one block, between two comments. */
#pragma once

#include "setup/toml.h"

struct marked_file {
	const char *path;
	const char *text; /* NULL where the file is missing */
	const char *head; /* what precedes the block; everything, where there is none */
	const char *tail;
	bool has_block;
	struct toml document; /* without the block */
};

/* Fills in the rest from `path` and `text`. Fails unless the block can go without side effects. */
int block_find(struct arena *arena, struct marked_file *file, struct error *err);

/* The file with `lines` as its block, or without one if they are NULL, in its own line endings. */
const char *block_replace(struct arena *arena, const struct marked_file *file, const char *lines)
	NEVER_NULL;
