/* The frames of a Connect stream: a byte of flags, a size in four bytes, big-endian, and JSON. */
#pragma once

#include "serve/e2b/source.h"

#define FRAME_HEAD_BYTES 5
#define FRAME_ENDS_STREAM 2

/* Adds a request's next message to `out`, and returns 1; or 0 at the end. Above `most` is EFBIG. */
int frame_read(struct source source, size_t most, struct text *out, struct error *err);

/* Takes the one message of a body that has come whole. */
int frame_unwrap(const struct text *body, struct text *message, struct error *err);

/* Fills in the head, for which the text begins with room. */
void frame_seal(struct text *frame, uint8_t flags);
