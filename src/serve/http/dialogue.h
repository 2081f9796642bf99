/*
 * A request that is served by a fiber (fibers/fiber.h), which reads the body and writes the answer
 * at its own pace. Little is buffered either way: a slow handler slows its client, and the reverse.
 *
 * When the client goes, the fiber is cancelled, reads and writes fail with ECANCELED, and answers
 * are dropped. The dialogue itself stays valid until the handler returns. HTTP is half duplex
 * here: once an answer has begun, the rest of the body is thrown away.
 */
#pragma once

#include <sys/types.h>

#include "base/text.h"

struct http_exchange;

struct dialogue {
	struct arena *arena; /* lasts until the handler returns, so it is not for use in a loop */
	const char *method, *path;
	const char *target; /* the path and the query, as the client sent them */
	struct pairs headers, parameters;
	bool has_nul;			/* in a parameter, which is then cut short */
	size_t *tally;			/* see api/admission.c */
	struct http_exchange *exchange; /* NULL once the client has gone: never before a wait */
};

/* One that returns without having answered breaks the connection off. */
typedef void dialogue_handler(void *context, struct dialogue *dialogue);

/* In the server's begin(). Its other handlers then hear no more of this exchange. */
void dialogue_start(struct http_exchange *exchange, dialogue_handler *handler, void *context);

/* NULL when there is none. A parameter without a value is "". */
const char *dialogue_header(const struct dialogue *dialogue, const char *name);
const char *dialogue_parameter(const struct dialogue *dialogue, const char *name);

/*
 * Waits for the whole body, and adds it to `out`. The error is EFBIG above --max-body. Such bodies
 * share the memory of http/bodies.h until the answer begins: free a copy by then.
 */
int dialogue_read_body(struct dialogue *dialogue, struct text *out, struct error *err);

/* Instead of that: waits for more of a body of any size. Returns how much, 0 at its end, or -1. */
ssize_t dialogue_read(struct dialogue *dialogue, void *buffer, size_t room, struct error *err);

/* For this request, in place of --request-timeout: how long the client may send nothing. */
void dialogue_allow_silence(struct dialogue *dialogue, unsigned seconds);

/* Before the answer begins. */
void dialogue_add_header(struct dialogue *dialogue, const char *name, const char *value);

/* A whole answer. `type` and `body` are NULL where there is no body. It does not wait. */
void dialogue_answer(struct dialogue *dialogue, unsigned status, const char *type,
		     const struct text *body);

/* Begins an answer whose body is what is written until the handler returns. */
void dialogue_begin_answer(struct dialogue *dialogue, unsigned status, const char *type);
bool dialogue_has_answered(const struct dialogue *dialogue);

/* The same for another server's answer, which gets no header of ours but for its framing. */
#define DIALOGUE_ANY_LENGTH UINT64_MAX
void dialogue_begin_foreign_answer(struct dialogue *dialogue, unsigned status, uint64_t length);
bool dialogue_may_have_body(const struct dialogue *dialogue);

/* Has the data sent at once. Waits while the client is far behind, and never copies much of it. */
int dialogue_write(struct dialogue *dialogue, const void *data, size_t size, struct error *err);

/* Closes the connection after what was written, so that the client sees that there was more. */
void dialogue_break(struct dialogue *dialogue);
