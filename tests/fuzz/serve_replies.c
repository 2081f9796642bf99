/* What an interpreter writes. However it is cut into parcels, nothing is lost, and it reads alike.
 */
#include <sys/param.h>

#include "serve/interpreter/replies.h"
#include "target.h"

#define MARK "0123456789abcdef"

/* Spells the replies as they were written, and notes where the pieces begin. */
static void read_in_steps(struct text *spelled, struct text *places, const char *data, size_t size,
			  size_t step)
{
	struct reply_stream *stream = arena_new(spelled->arena, struct reply_stream);
	struct reply reply;

	replies_init(stream, MARK);
	for (size_t at = 0; at < size; at += step) {
		replies_feed(stream, data + at, MIN(step, size - at));
		while (replies_next(stream, &reply)) {
			if (reply.kind) {
				text_printf(places, "%zu ", spelled->length);
				text_printf(spelled, "\xff" MARK "%c", reply.kind);
			}
			text_add_bytes(spelled, reply.data, reply.size);
			text_add(spelled, reply.kind ? "\n" : "");
		}
		assert(stream->end - stream->start < PIECE_BYTES);
	}
	text_add_bytes(spelled, stream->data + stream->start, stream->end - stream->start);
	assert(spelled->length == size && memcmp(text_string(spelled), data, size) == 0);
}

FUZZ_TARGET
{
	struct text whole = {.arena = arena};
	struct text cut = {.arena = arena};

	/* A seed is a line of text, so "^" stands for the byte that opens a piece. */
	for (size_t i = 0; i < size; i++)
		if (text[i] == '^')
			text[i] = '\xff';
	read_in_steps(&(struct text){.arena = arena}, &whole, text, size, PARCEL_BYTES);
	read_in_steps(&(struct text){.arena = arena}, &cut, text, size, 1 + size % 23);
	assert(text_equal(text_string(&whole), text_string(&cut)));
}
