#include "serve/http/dialogue.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "base/number.h"
#include "serve/fibers/fiber.h"
#include "serve/http/bodies.h"
#include "serve/http/exchange_state.h"

#define BUFFER_BYTES (64 * KIB) /* in each direction, and then one more piece */

enum body_use { BODY_UNASKED, BODY_WHOLE, BODY_IN_PIECES, BODY_UNWANTED };

struct buffer {
	struct text text;
	size_t taken;
};

/* It is freed once both the fiber and the exchange have ended. */
struct dialogue_state {
	struct dialogue dialogue;
	struct arena arena;
	dialogue_handler *handler;
	void *context;
	struct fiber *fiber; /* NULL once the handler has returned */
	enum body_use body_use;
	bool body_ended, own_timeout;
	struct buffer in, out;
	unsigned status; /* 0 until the answer begins */
	const char *type;
	struct pairs answer_headers;
	bool complete, broken, foreign;
	uint64_t foreign_length;
};

static struct dialogue_state *state_of(const struct dialogue *dialogue)
{
	return (struct dialogue_state *)dialogue;
}

static size_t buffer_size(const struct buffer *buffer)
{
	return buffer->text.length - buffer->taken;
}

static size_t buffer_take(struct buffer *buffer, void *out, size_t room)
{
	size_t size = MIN(room, buffer_size(buffer));

	memcpy(out, text_string(&buffer->text) + buffer->taken, size);
	buffer->taken += size;
	if (!buffer_size(buffer))
		buffer->taken = buffer->text.length = 0;
	return size;
}

static void free_if_over(struct dialogue_state *state)
{
	if (state->fiber || state->dialogue.exchange)
		return;
	arena_free(&state->arena);
	free(state);
}

static void wake_handler(struct dialogue_state *state)
{
	if (state->fiber)
		fiber_wake(state->fiber);
}

static void wake_server(struct dialogue_state *state)
{
	struct http_exchange *exchange = state->dialogue.exchange;

	if (exchange && exchange->suspension == SUSPENDED_PARKED)
		exchange_resume(exchange);
}

static int fail_gone(struct error *err)
{
	return fail_code(err, ECANCELED, "the client has gone");
}

/* The handler's side. */

const char *dialogue_header(const struct dialogue *dialogue, const char *name)
{
	FOR_EACH(header, &dialogue->headers)
		if (strcasecmp(header->key, name) == 0)
			return header->value;
	return NULL;
}

const char *dialogue_parameter(const struct dialogue *dialogue, const char *name)
{
	return pairs_get(&dialogue->parameters, name);
}

int dialogue_read_body(struct dialogue *dialogue, struct text *out, struct error *err)
{
	struct dialogue_state *state = state_of(dialogue);
	const char *data;
	size_t size;

	if (!dialogue->exchange)
		return fail_gone(err);
	state->body_use = BODY_WHOLE;
	exchange_keep_body(dialogue->exchange);
	wake_server(state);
	while (dialogue->exchange && !state->body_ended && !dialogue->exchange->body.too_large)
		fiber_await(NULL, 0, NO_DEADLINE);
	if (!dialogue->exchange)
		return fail_gone(err);
	data = exchange_body(dialogue->exchange, &size);
	if (!data)
		return fail_code(
			err, EFBIG, "the body is larger than the limit of %s",
			format_size(&state->arena, dialogue->exchange->http->config->max_body));
	text_add_bytes(out, data, size);
	body_hand_over(dialogue->exchange);
	return 0;
}

ssize_t dialogue_read(struct dialogue *dialogue, void *buffer, size_t room, struct error *err)
{
	struct dialogue_state *state = state_of(dialogue);

	state->body_use = BODY_IN_PIECES;
	while (dialogue->exchange && !buffer_size(&state->in) && !state->body_ended) {
		wake_server(state);
		fiber_await(NULL, 0, NO_DEADLINE);
	}
	if (!dialogue->exchange)
		return fail_gone(err);
	return (ssize_t)buffer_take(&state->in, buffer, room);
}

void dialogue_allow_silence(struct dialogue *dialogue, unsigned seconds)
{
	if (!dialogue->exchange)
		return;
	state_of(dialogue)->own_timeout = true;
	mhd.MHD_set_connection_option(dialogue->exchange->connection->handle,
				      MHD_CONNECTION_OPTION_TIMEOUT, seconds);
}

void dialogue_add_header(struct dialogue *dialogue, const char *name, const char *value)
{
	struct dialogue_state *state = state_of(dialogue);

	*list_add(&state->arena, &state->answer_headers) = (struct pair){
		arena_strdup(&state->arena, name), arena_strdup(&state->arena, value)};
}

void dialogue_begin_answer(struct dialogue *dialogue, unsigned status, const char *type)
{
	struct dialogue_state *state = state_of(dialogue);

	state->status = status;
	state->type = type ? arena_strdup(&state->arena, type) : NULL;
	state->body_use = BODY_UNWANTED;
	wake_server(state);
}

void dialogue_begin_foreign_answer(struct dialogue *dialogue, unsigned status, uint64_t length)
{
	state_of(dialogue)->foreign = true;
	state_of(dialogue)->foreign_length = length;
	dialogue_begin_answer(dialogue, status, NULL);
}

bool dialogue_may_have_body(const struct dialogue *dialogue)
{
	const unsigned status = state_of(dialogue)->status;

	return !text_equal(dialogue->method, "HEAD") && status != MHD_HTTP_NO_CONTENT &&
	       status != MHD_HTTP_NOT_MODIFIED;
}

bool dialogue_has_answered(const struct dialogue *dialogue)
{
	return state_of(dialogue)->status;
}

void dialogue_answer(struct dialogue *dialogue, unsigned status, const char *type,
		     const struct text *body)
{
	struct dialogue_state *state = state_of(dialogue);

	dialogue_begin_answer(dialogue, status, type);
	if (body)
		text_add_bytes(&state->out.text, text_string(body), body->length);
	state->complete = true;
}

int dialogue_write(struct dialogue *dialogue, const void *data, size_t size, struct error *err)
{
	struct dialogue_state *state = state_of(dialogue);

	for (const char *rest = data;;) {
		size_t piece = MIN(size, BUFFER_BYTES);

		while (dialogue->exchange && state->out.text.length >= BUFFER_BYTES)
			fiber_await(NULL, 0, NO_DEADLINE);
		if (!dialogue->exchange)
			return fail_gone(err);
		text_add_bytes(&state->out.text, rest, piece);
		wake_server(state);
		if (piece == size)
			return 0;
		rest += piece;
		size -= piece;
	}
}

void dialogue_break(struct dialogue *dialogue)
{
	state_of(dialogue)->broken = true;
}

/* The server's side. */

static enum MHD_Result copy_value(void *context, enum MHD_ValueKind kind, const char *key,
				  size_t key_size, const char *value, size_t value_size)
{
	struct dialogue_state *state = context;
	struct dialogue *dialogue = &state->dialogue;
	struct pairs *list = kind == MHD_HEADER_KIND ? &dialogue->headers : &dialogue->parameters;

	dialogue->has_nul |= strlen(key) != key_size || (value && strlen(value) != value_size);
	*list_add(&state->arena, list) = (struct pair){arena_strdup(&state->arena, key),
						       arena_strdup(&state->arena, value ?: "")};
	return MHD_YES;
}

static void run(void *argument)
{
	struct dialogue_state *state = argument;

	state->fiber = fiber_self();
	state->handler(state->context, &state->dialogue);
	state->fiber = NULL;
	state->complete = true;
	state->body_use = BODY_UNWANTED;
	wake_server(state);
	free_if_over(state);
}

void dialogue_start(struct http_exchange *exchange, dialogue_handler *handler, void *context)
{
	struct dialogue_state *state = allocated(calloc(1, sizeof(*state)));

	state->dialogue = (struct dialogue){.arena = &state->arena,
					    .method = arena_strdup(&state->arena, exchange->method),
					    .path = arena_strdup(&state->arena, exchange->path),
					    .exchange = exchange};
	state->dialogue.target = arena_strdup(&state->arena, exchange->connection->target);
	state->handler = handler;
	state->context = context;
	state->in.text.arena = state->out.text.arena = &state->arena;
	mhd.MHD_get_connection_values_n(exchange->connection->handle,
					MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, copy_value, state);
	exchange->dialogue = state;
	fiber_start(run, state);
}

enum suspension dialogue_take_piece(struct http_exchange *exchange, const char *data, size_t size)
{
	struct dialogue_state *state = exchange->dialogue;
	struct connection *connection = exchange->connection;

	if (state->body_use == BODY_UNASKED ||
	    (state->body_use == BODY_IN_PIECES && state->in.text.length >= BUFFER_BYTES))
		return SUSPENDED_PARKED;
	/* A body that is read in pieces may take any time, as long as it keeps coming. */
	connection->waiting_since =
		state->body_use == BODY_IN_PIECES ? 0 : connection->waiting_since ?: clock_now();
	if (state->body_use == BODY_WHOLE && !body_take(exchange, data, size))
		return SUSPENDED_FOR_MEMORY;
	if (state->body_use == BODY_IN_PIECES)
		text_add_bytes(&state->in.text, data, size);
	if (state->body_use != BODY_UNWANTED)
		wake_handler(state);
	return NOT_SUSPENDED;
}

static ssize_t on_read(void *context, uint64_t position, char *buffer, size_t room)
{
	struct http_exchange *exchange = context;
	struct dialogue_state *state = exchange->dialogue;
	size_t size = buffer_take(&state->out, buffer, room);

	(void)position;
	if (size && !buffer_size(&state->out))
		wake_handler(state);
	if (exchange->abandoned || (!size && state->broken))
		return MHD_CONTENT_READER_END_WITH_ERROR;
	if (!size && state->complete)
		return MHD_CONTENT_READER_END_OF_STREAM;
	if (!size)
		exchange_suspend(exchange, SUSPENDED_PARKED);
	return (ssize_t)size;
}

static void respond_as_another(struct http_exchange *exchange)
{
	const struct dialogue_state *state = exchange->dialogue;

	exchange->status = state->status;
	exchange->response = allocated(mhd.MHD_create_response_from_callback(
		state->foreign_length, 32 * KIB, on_read, exchange, NULL));
	/* The library would send a last chunk even so, which the client takes for the next answer.
	 */
	if (state->foreign_length == DIALOGUE_ANY_LENGTH &&
	    !dialogue_may_have_body(&state->dialogue))
		mhd.MHD_set_response_options(exchange->response, MHD_RF_HTTP_VERSION_1_0_ONLY,
					     MHD_RO_END);
}

static void respond(struct http_exchange *exchange)
{
	const struct dialogue_state *state = exchange->dialogue;
	const struct text *out = &state->out.text;

	exchange_respond(exchange, state->status, state->type,
			 state->complete && !state->broken
				 ? mhd.MHD_create_response_from_buffer(out->length,
								       (void *)text_string(out),
								       MHD_RESPMEM_PERSISTENT)
				 : mhd.MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 4 * KIB,
									 on_read, exchange, NULL));
}

enum MHD_Result dialogue_serve(struct http_exchange *exchange)
{
	struct dialogue_state *state = exchange->dialogue;

	if (!state->body_ended)
		wake_handler(state);
	state->body_ended = true;
	if (!state->status)
		return state->fiber ? exchange_suspend(exchange, SUSPENDED_PARKED) : MHD_NO;
	body_drop(exchange);
	(state->foreign ? respond_as_another : respond)(exchange);
	/* The library refuses a header that HTTP cannot carry. */
	FOR_EACH(header, &state->answer_headers)
		(void)mhd.MHD_add_response_header(exchange->response, header->key, header->value);
	return mhd.MHD_queue_response(exchange->connection->handle, exchange->status,
				      exchange->response);
}

void dialogue_end(struct http_exchange *exchange)
{
	struct dialogue_state *state = exchange->dialogue;

	if (state->own_timeout)
		dialogue_allow_silence(&state->dialogue,
				       (unsigned)howmany(exchange->http->config->request_timeout_ns,
							 NS_PER_SECOND));
	state->dialogue.exchange = NULL;
	if (state->fiber)
		fiber_cancel(state->fiber);
	free_if_over(state);
}
