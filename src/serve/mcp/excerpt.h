/* The beginning and the end of an output of any length: what a model can afford to read. */
#pragma once

#include "base/text.h"

#define EXCERPT_HALF ((size_t)12 * 1024)

/* "struct excerpt output = excerpt_open(arena);". Its memory is bounded, whatever is added. */
struct excerpt {
	struct text head, tail;
	uint64_t size; /* of all that was added */
};

struct excerpt excerpt_open(struct arena *arena);
void excerpt_add(struct excerpt *excerpt, const char *data, size_t size);

/* Adds all of it to `out`, or both ends, cut between characters, with a note in between. */
void excerpt_write(const struct excerpt *excerpt, struct text *out);
