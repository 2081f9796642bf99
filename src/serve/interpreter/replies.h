/*
 * What the front and an interpreter say to each other. Requests are lines of JSON, and the
 * interpreter skips any other line, such as the half that a broken call has left:
 *
 *     {"mark": MARK}  ->
 *                     <-  READY, on stdout and on stderr
 *     {"code", "env"} ->
 *                     <-  COUNT, output, RESULT and ERROR in any number; DONE on both
 *
 * The code and its children write to the same two streams, so no output is lost and all keeps its
 * order. Records travel among it in pieces, each so small that a pipe takes it whole: the byte
 * 0xff, MARK, a kind, JSON and a newline. Each call chooses a new MARK, and so never takes what an
 * earlier one left for its own. The code can forge any of this, and fools only its own client.
 */
#pragma once

#include "serve/common/parcel.h"

#define MARK_LENGTH 16
#define PIECE_BYTES 4096

enum reply_kind {
	REPLY_OUTPUT = 0,
	REPLY_MORE = '+', /* the next piece goes on with this one's JSON */
	REPLY_READY = 'R',
	REPLY_COUNT = 'N',
	REPLY_RESULT = 'V',
	REPLY_ERROR = 'E',
	REPLY_DONE = 'D',
};

/* Valid until its stream is fed again. */
struct reply {
	int kind; /* enum reply_kind, or any other byte */
	const char *data;
	size_t size;
};

struct reply_stream {
	char opening[1 + MARK_LENGTH];
	size_t start, end;
	char data[PIECE_BYTES + PARCEL_BYTES];
};

void replies_init(struct reply_stream *stream, const char mark[MARK_LENGTH]);

/* Takes at most PARCEL_BYTES, and only after replies_next() has returned false. */
void replies_feed(struct reply_stream *stream, const char *data, size_t size);

/* Returns false when it needs more. Output is never cut inside a character. */
bool replies_next(struct reply_stream *stream, struct reply *reply);
