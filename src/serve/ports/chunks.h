/* HTTP's chunked transfer coding (RFC 9112 7.1), undone piece by piece. Trailers are dropped. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* All zeroes is the start of a body. */
struct chunks {
	enum { CHUNKS_SIZE, CHUNKS_SIZE_LINE, CHUNKS_DATA, CHUNKS_DATA_END, CHUNKS_ENDED } phase;
	uint64_t left; /* of this chunk's data */
	unsigned digits;
};

/* Moves the data among the next `size` bytes to their front. Returns how many; -1 if malformed. */
ssize_t chunks_decode(struct chunks *chunks, char *bytes, size_t size);
