/* Tables for people, in columns as runc's `list` has them. Any text in a cell is safe to print. */
#pragma once

#include <stdio.h>

#include "base/list.h"

struct table {
	struct arena *arena;
	size_t columns;
	struct strings cells;
};

/* `headings` are parted by commas. */
struct table table_begin(struct arena *arena, const char *headings);

/* Adds cells, row by row. The arguments end with NULL. */
void table_add(struct table *table, ...) __attribute__((sentinel));

void table_print(const struct table *table, FILE *out);
