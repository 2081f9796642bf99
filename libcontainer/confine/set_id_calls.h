/*
 * The calls that a filter hands to the keeper where host users can reach a container's files, and
 * where each has its arguments. A filter sees a mode, but neither the file's type nor its mount.
 */
#pragma once

#include <stdint.h>

enum set_id_kind {
	SET_ID_CHMOD,
	SET_ID_OPEN,
	SET_ID_MKNOD,
	SET_ID_LANDLOCK, /* no mode: the keeper must know of rules that it cannot take on */
};

struct set_id_call {
	const char *name;
	enum set_id_kind kind;
	int8_t dir, path, flags, mode; /* the arguments' positions; -1 where the call has none */
};

/* A call's place in the table, from 1; 0 for any other name. A verdict carries it. */
int set_id_call_number(const char *name);

const struct set_id_call *set_id_call(int number);
