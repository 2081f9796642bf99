/* Bytes that are read in pieces, by a function that may wait. One source may stand on another. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

struct source {
	/* Returns how many, 0 at the end, or -1. */
	ssize_t (*read)(void *context, void *buffer, size_t room, struct error *err);
	void *context;
};
