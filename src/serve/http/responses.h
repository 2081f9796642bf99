/* Answers. One of any length is produced as the client reads it, so it takes little memory. */
#pragma once

#include "base/text.h"

struct http_exchange;

/* `type` is NULL where there is no body. */
void exchange_answer(struct http_exchange *exchange, unsigned status, const char *type,
		     const struct text *body);

/* Adds a piece, and returns 1, 0 after the last one, or -1 to break the connection off. */
typedef int exchange_producer(void *state, struct text *out);

/* Returns false, and has not answered, if the producer fails within the first few pieces. */
bool exchange_stream(struct http_exchange *exchange, unsigned status, const char *type,
		     exchange_producer *produce);

/* After the answer has been given. */
void exchange_add_header(struct http_exchange *exchange, const char *name, const char *value);
