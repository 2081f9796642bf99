/*
 * What a workspace's server answers. No header that is passed on frames the answer or splits a
 * line, and chunks give the same data however their bytes arrive.
 */
#include <strings.h>

#include "proxy/http_head.h"
#include "serve/ports/chunks.h"
#include "serve/ports/heads.h"
#include "target.h"

static void try_chunks(struct arena *arena, const char *text, size_t size)
{
	char *whole = arena_copy(arena, text, size);
	const ssize_t length = chunks_decode(&(struct chunks){0}, whole, size);
	struct chunks chunks = {0};
	ssize_t total = 0;

	for (size_t i = 0; i < size && total >= 0; i++) {
		char byte = text[i];
		const ssize_t got = chunks_decode(&chunks, &byte, 1);

		assert(got <= 0 || length < 0 || (total < length && whole[total] == byte));
		total = got < 0 ? -1 : total + got;
	}
	assert(total == length);
}

FUZZ_TARGET
{
	const size_t length = http_head_length(text, size);
	struct text out = {.arena = arena};
	struct answer_head head;

	try_chunks(arena, text + length, size - length);
	if (!http_response_status(text, length) ||
	    answer_head_parse(arena, text, length, &head, err) < 0)
		return;
	assert(!head.chunked || !head.length.set);
	FOR_EACH(header, &head.headers)
		assert(strcasecmp(header->key, "Content-Length") != 0 &&
		       strcasecmp(header->key, "Transfer-Encoding") != 0 &&
		       !strpbrk(header->key, " \r\n") && !strpbrk(header->value, "\r\n"));
	if (request_head_write(&(struct request_head){"GET", text + length, head.headers}, &out,
			       err) == 0)
		assert(http_head_length(out.data, out.length) == out.length);
}
