/*
 * A message without what is nested in its members. Where the whole is too long or has a string that
 * JSON's parser refuses, its outline still gives the id that a client waits for.
 */
#pragma once

#include "base/text.h"

#define OUTLINE_BYTES 2048

/* All zeroes is an empty one. */
struct outline {
	char bytes[OUTLINE_BYTES];
	size_t length;
	size_t depth;
	bool in_string, escaped;
};

/* Takes the next bytes of the message. What has no room is dropped. */
void outline_add(struct outline *outline, const char *data, size_t size);
