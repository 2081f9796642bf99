/*
 * The calls that a policy that learns shows to the keeper before they go on. On a read-only root
 * they can fail though they leave no trace on a writable one: a rename of a file that is missing,
 * a move between two directories, and giving a directory the owner or mode that it has.
 */
#pragma once

#include <stdint.h>

/* The positions of a path's arguments; -1 where the call has none. */
struct path_arguments {
	int8_t dir, path;
};

struct watched_call {
	const char *name;
	struct path_arguments from, to; /* without `to`, it changes what `from` names */
};

/* A call's place in the table, from 1; 0 for any other name. A verdict carries it. */
int watched_call_number(const char *name);

const struct watched_call *watched_call(int number);
