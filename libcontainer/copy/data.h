/* The bytes of one file. */
#pragma once

#include "copy/copy.h"

/*
 * Reads `from`, which `source` describes, to its end, whatever size it claims, and writes the empty
 * file `to`. Counts the bytes in `copy`. Holes stay holes, and are free, where `to` can have them.
 */
int data_copy(struct copy *copy, int from, const struct stat *source, int to, struct error *err);

/* Counts a second copy of the file that `source` describes as surplus. */
int data_count_repeat(struct copy *copy, const struct stat *source, struct error *err);
