#include "serve/ports/chunks.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define DIGITS_MAX 16

static bool take_framing(struct chunks *chunks, unsigned char byte)
{
	if (chunks->phase == CHUNKS_DATA_END) {
		if (byte == '\n')
			*chunks = (struct chunks){0};
		return byte == '\n' || byte == '\r';
	}
	if (chunks->phase == CHUNKS_SIZE && isxdigit(byte)) {
		const int digit = isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10;

		chunks->left = chunks->left << 4 | (unsigned)digit;
		return ++chunks->digits <= DIGITS_MAX;
	}
	if (byte == '\n')
		chunks->phase = chunks->left ? CHUNKS_DATA : CHUNKS_ENDED;
	else
		chunks->phase = CHUNKS_SIZE_LINE;
	return chunks->digits > 0;
}

ssize_t chunks_decode(struct chunks *chunks, char *bytes, size_t size)
{
	size_t decoded = 0;

	for (size_t at = 0; at < size && chunks->phase != CHUNKS_ENDED;) {
		const size_t part = (size_t)MIN(size - at, chunks->left);

		if (chunks->phase != CHUNKS_DATA) {
			if (!take_framing(chunks, (unsigned char)bytes[at++]))
				return -1;
			continue;
		}
		memmove(bytes + decoded, bytes + at, part);
		decoded += part;
		at += part;
		chunks->left -= part;
		if (!chunks->left)
			chunks->phase = CHUNKS_DATA_END;
	}
	return (ssize_t)decoded;
}
