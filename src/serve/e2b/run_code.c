#include "serve/e2b/run_code.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/number.h"
#include "serve/common/job_order.h"
#include "serve/interpreter/contexts.h"

/* Once an answer has begun, its request's memory no longer counts against the client. */
#define MOST_UNCOUNTED_BYTES (16 * KIB)

/* Escapes can make a line three times as long, so it is sent in pieces. */
#define SEND_BYTES (32 * KIB)

struct execute_body {
	struct bytes code;
	const char *context, *language;
	struct pairs env;
};

static const struct json_field execute_fields[] = {
	JSON_FIELD(struct execute_body, code, "code", bytes_type),
	JSON_FIELD(struct execute_body, context, "context_id", json_string),
	JSON_FIELD(struct execute_body, language, "language", json_string),
	JSON_FIELD(struct execute_body, env, "env_vars", json_pairs),
	{0},
};
static const struct json_type execute_type = JSON_STRUCT(struct execute_body, execute_fields);

static const struct json_field context_fields[] = {
	JSON_FIELD(struct context, id, "id", json_string),
	JSON_FIELD(struct context, language, "language", json_string),
	JSON_FIELD(struct context, workdir, "cwd", json_string),
	{0},
};
static const struct json_type context_type = JSON_STRUCT(struct context, context_fields);
static const struct json_type contexts_type = JSON_LIST(context_type);

struct answer {
	struct dialogue *dialogue;
	struct arena *request; /* freed when the code has begun */
	bool may_begin_early;
};

static void begin(const struct answer *answer)
{
	if (!dialogue_has_answered(answer->dialogue))
		dialogue_begin_answer(answer->dialogue, 200, "application/x-ndjson");
}

static void open_line(struct json_writer *line, const char *type)
{
	json_open_object(line, NULL);
	json_put_string(line, "type", type);
}

/* `character` is well-formed UTF-8 of two bytes or more. */
static void add_escape(struct text *out, const char *character, size_t length)
{
	uint32_t point = (unsigned char)*character & (0x7fU >> length);

	for (size_t i = 1; i < length; i++)
		point = point << 6 | ((unsigned char)character[i] & 0x3fU);
	if (point <= 0xffff)
		text_printf(out, "\\u%04x", point);
	else
		text_printf(out, "\\u%04x\\u%04x", 0xd800 + ((point - 0x10000) >> 10),
			    0xdc00 + (point & 0x3ff));
}

/* Adds a character as its escape, or a run of ASCII as it is. Returns how many bytes it took. */
static size_t add_as_ascii(struct text *out, const char *json, size_t size)
{
	size_t length = utf8_character_length(json, size);

	if (length > 1) {
		add_escape(out, json, length);
		return length;
	}
	for (length = 1; length < MIN(size, SEND_BYTES) && isascii(json[length]);)
		length++;
	text_add_bytes(out, json, length);
	return length;
}

/*
 * In ASCII alone, as E2B's are. Python's SDK takes U+2028 and U+2029 for the end of a line, and
 * JavaScript's older ones spoil a character that is split between two reads.
 */
static int send_line(const struct answer *answer, struct json_writer *line, struct error *err)
{
	const struct text *json = &line->text;
	struct text piece = {.arena = json->arena};

	json_close_object(line);
	text_add(&line->text, "\n");
	begin(answer);
	for (size_t done = 0; done < json->length; piece.length = 0) {
		while (done < json->length && piece.length < SEND_BYTES)
			done += add_as_ascii(&piece, json->data + done, json->length - done);
		if (dialogue_write(answer->dialogue, piece.data, piece.length, err) < 0)
			return -1;
	}
	return 0;
}

static int hear(void *listener, const struct code_event *event, struct error *err)
{
	static const char *const types[] = {
		[CODE_STDOUT] = "stdout",
		[CODE_STDERR] = "stderr",
		[CODE_RESULT] = "result",
		[CODE_ERROR] = "error",
		[CODE_COUNT] = "number_of_executions",
	};
	const struct answer *answer = listener;
	AUTO_FREE struct arena arena = {0};
	struct json_writer line = {.text.arena = &arena};

	if (event->news == CODE_BEGUN) {
		arena_free(answer->request);
		begin(answer);
		return 0;
	}
	open_line(&line, types[event->news]);
	if (event->object) {
		for (const struct json *item = event->object->children; item; item = item->next)
			if (!text_equal(item->key, "type"))
				json_put_value(&line, item->key, item);
	} else {
		json_put_bytes(&line, "text", event->text, event->size);
		json_put_u64(&line, "timestamp", wall_clock_ms() * NS_PER_MS);
	}
	return send_line(answer, &line, err);
}

/* Proxies drop a silent connection, and the SDK one without headers. It skips unknown types. */
static int keep_alive(void *listener, struct error *err)
{
	const struct answer *answer = listener;
	AUTO_FREE struct arena arena = {0};
	struct json_writer line = {.text.arena = &arena};

	if (!answer->may_begin_early && !dialogue_has_answered(answer->dialogue))
		return 0;
	open_line(&line, "keepalive");
	return send_line(answer, &line, err);
}

/* An answer that has begun can fail only as code does. */
static int report(const struct answer *answer, struct error *err)
{
	struct json_writer line = {.text.arena = answer->dialogue->arena};

	open_line(&line, "error");
	json_put_string(&line, "name", "ServiceError");
	json_put_string(&line, "value", err->text);
	json_put_string(&line, "traceback", "");
	return send_line(answer, &line, err);
}

/* The whole body counts, since members that are not known take memory too. */
static int read_execution(struct e2b_call *call, struct answer *answer, struct execute_body *body,
			  struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct text text = {.arena = &scratch};

	if (e2b_read_body(call, &text, err) < 0)
		return -1;
	answer->may_begin_early = text.length <= MOST_UNCOUNTED_BYTES;
	return json_decode_text(answer->request, text.data, text.length, &execute_type, body, err);
}

static int execute(struct e2b_call *call, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct answer answer = {call->dialogue, &arena};
	struct code_request request = {
		.deadline = NO_DEADLINE, .hear = hear, .idle = keep_alive, .listener = &answer};
	struct execute_body body = {0};

	if (read_execution(call, &answer, &body, err) < 0)
		return -1;
	if (body.context && body.language)
		return fail(err, "give context_id or language, but not both");
	request.context = body.context;
	request.language = body.language;
	request.code = body.code.data ?: "";
	request.size = body.code.size;
	request.env = body.env;
	if (context_run(call->tenancy, &request, err) == 0)
		return 0;
	/* A broken connection is how the SDK learns that its sandbox was killed. */
	if (err->code == UNKNOWN_WORKSPACE) {
		begin(&answer);
		return -1;
	}
	return dialogue_has_answered(call->dialogue) ? report(&answer, err) : -1;
}

static int answer_with(struct e2b_call *call, const struct json_type *type, const void *value)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};

	json_encode(&json, NULL, type, value);
	return e2b_answer_json(call, 200, &json);
}

static int create(struct e2b_call *call, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct context context = {0};

	if (e2b_read_json(call, &arena, &context_type, &context, err) < 0 ||
	    context_create(&arena, call->tenancy, &context, err) < 0)
		return -1;
	return answer_with(call, &context_type, &context);
}

static int list(struct e2b_call *call, struct error *err)
{
	struct contexts contexts;

	if (contexts_list(call->dialogue->arena, call->tenancy, &contexts, err) < 0)
		return -1;
	return answer_with(call, &contexts_type, &contexts);
}

static int restart(struct e2b_call *call, struct error *err)
{
	return context_restart(call->tenancy, call->id, err) < 0 ? -1 : e2b_answer_empty(call);
}

static int remove_one(struct e2b_call *call, struct error *err)
{
	return context_remove(call->tenancy, call->id, err) < 0 ? -1 : e2b_answer_empty(call);
}

static const struct e2b_route routes[] = {
	{"POST", "/execute", execute},
	{"POST", "/contexts", create},
	{"GET", "/contexts", list},
	{"POST", "/contexts/{id}/restart", restart},
	{"DELETE", "/contexts/{id}", remove_one},
	{0},
};

static const struct e2b_interface interface = {routes, e2b_admit_guest, e2b_answer_guest_error};

bool run_code_claims(const struct http_exchange *exchange)
{
	struct e2b_address address;

	return e2b_address_of(exchange, &address) && address.port == E2B_INTERPRETER_PORT;
}

void run_code_serve(struct api *api, struct dialogue *dialogue)
{
	e2b_dispatch(&interface, api, dialogue);
}
