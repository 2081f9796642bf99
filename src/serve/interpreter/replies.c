#include "serve/interpreter/replies.h"

#include <sys/param.h>

void replies_init(struct reply_stream *stream, const char mark[MARK_LENGTH])
{
	stream->opening[0] = '\xff';
	memcpy(stream->opening + 1, mark, MARK_LENGTH);
	stream->start = stream->end = 0;
}

void replies_feed(struct reply_stream *stream, const char *data, size_t size)
{
	size_t held = stream->end - stream->start;

	memmove(stream->data, stream->data + stream->start, held);
	memcpy(stream->data + held, data, size);
	stream->start = 0;
	stream->end = held + size;
}

/* How many of the last bytes may be the beginning of a piece, or of a character. */
static size_t undecided(const struct reply_stream *stream, size_t size)
{
	const unsigned char *end = (const unsigned char *)stream->data + stream->end;

	for (size_t count = 1; count <= MIN(size, MARK_LENGTH); count++)
		if (memcmp(end - count, stream->opening, count) == 0)
			return count;
	for (size_t count = 1; count <= MIN(size, 3); count++) {
		unsigned char first = *(end - count);

		if ((first & 0xc0) != 0x80)
			return first >= 0xf0 || (first >= 0xe0 && count < 3) ||
					       (first >= 0xc0 && count < 2)
				       ? count
				       : 0;
	}
	return 0;
}

bool replies_next(struct reply_stream *stream, struct reply *reply)
{
	const size_t head = sizeof(stream->opening) + 1;
	const char *data = stream->data + stream->start;
	size_t size = stream->end - stream->start;
	const char *piece = memmem(data, size, stream->opening, sizeof(stream->opening));
	const char *newline = piece == data && size > head
				      ? memchr(data + head, '\n', MIN(size, PIECE_BYTES) - head)
				      : NULL;

	if (newline && data[head - 1]) {
		*reply = (struct reply){data[head - 1], data + head,
					(size_t)(newline - data) - head};
		stream->start += head + reply->size + 1;
		return true;
	}
	if (piece == data)
		size = newline || size >= PIECE_BYTES ? head - 1 : 0; /* it is none after all */
	else
		size = piece ? (size_t)(piece - data) : size - undecided(stream, size);
	*reply = (struct reply){REPLY_OUTPUT, data, size};
	stream->start += size;
	return size > 0;
}
