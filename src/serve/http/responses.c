#include "serve/http/responses.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/number.h"
#include "serve/http/exchange_state.h"

#define BLOCK_BYTES (4 * KIB) /* an answer within this is sent whole, with its length */

void exchange_respond(struct http_exchange *exchange, unsigned status, const char *type,
		      struct MHD_Response *response)
{
	exchange->status = status;
	exchange->response = allocated(response);
	if (type)
		exchange_add_header(exchange, "Content-Type", type);
	exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");
	exchange_add_header(exchange, "Cache-Control", "no-store");
}

void exchange_answer(struct http_exchange *exchange, unsigned status, const char *type,
		     const struct text *body)
{
	exchange_respond(exchange, status, type,
			 mhd.MHD_create_response_from_buffer(
				 body->length, (void *)text_string(body), MHD_RESPMEM_MUST_COPY));
}

/* Replaces what was sent with the next block's worth of pieces. */
static bool produce_block(struct http_exchange *exchange)
{
	AUTO_FREE struct arena arena = {0};
	struct text block = {.arena = &arena};
	int more = 1;

	while (more > 0 && block.length < BLOCK_BYTES)
		more = exchange->stream.produce(exchange->state, &block);
	if (more <= 0)
		exchange->stream.produce = NULL;
	free(exchange->stream.data);
	exchange->stream.data = allocated(malloc(block.length + 1));
	memcpy(exchange->stream.data, text_string(&block), block.length);
	exchange->stream.size = block.length;
	exchange->stream.sent = 0;
	return more >= 0;
}

static ssize_t on_read(void *context, uint64_t position, char *buffer, size_t room)
{
	struct http_exchange *exchange = context;
	size_t size;

	(void)position;
	while (exchange->stream.sent == exchange->stream.size) {
		if (!exchange->stream.produce)
			return MHD_CONTENT_READER_END_OF_STREAM;
		if (!produce_block(exchange))
			return MHD_CONTENT_READER_END_WITH_ERROR;
	}
	size = MIN(room, exchange->stream.size - exchange->stream.sent);
	memcpy(buffer, exchange->stream.data + exchange->stream.sent, size);
	exchange->stream.sent += size;
	return (ssize_t)size;
}

bool exchange_stream(struct http_exchange *exchange, unsigned status, const char *type,
		     exchange_producer *produce)
{
	exchange->stream.produce = produce;
	if (!produce_block(exchange))
		return false;
	exchange_respond(exchange, status, type,
			 exchange->stream.produce
				 ? mhd.MHD_create_response_from_callback(
					   MHD_SIZE_UNKNOWN, BLOCK_BYTES, on_read, exchange, NULL)
				 : mhd.MHD_create_response_from_buffer(exchange->stream.size,
								       exchange->stream.data,
								       MHD_RESPMEM_PERSISTENT));
	return true;
}

void exchange_add_header(struct http_exchange *exchange, const char *name, const char *value)
{
	if (mhd.MHD_add_response_header(exchange->response, name, value) != MHD_YES)
		out_of_memory();
}
