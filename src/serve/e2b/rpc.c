#include "serve/e2b/rpc.h"

#include <strings.h>
#include <sys/param.h>

#include "base/number.h"
#include "serve/common/base64.h"
#include "serve/e2b/frames.h"

#define STREAM_TYPE "application/connect+json"
#define DEFAULT_KEEPALIVE_SECONDS 50

static bool is_type(const char *header, const char *type)
{
	return strcspn(header, "; ") == strlen(type) &&
	       strncasecmp(header, type, strlen(type)) == 0;
}

int rpc_admit(struct e2b_call *call, struct error *err)
{
	const char *type = dialogue_header(call->dialogue, "Content-Type") ?: "";
	const char *encoding = dialogue_header(call->dialogue, "Content-Encoding") ?: "identity";

	call->framed = is_type(type, STREAM_TYPE);
	if (e2b_admit_guest(call, err) < 0)
		return -1;
	if ((!call->framed && !is_type(type, "application/json")) || !is_type(encoding, "identity"))
		return fail_code(err, EMEDIUMTYPE,
				 "expected application/json or " STREAM_TYPE ", not compressed");
	return 0;
}

static int send_frame(struct e2b_call *call, struct json_writer *message, uint8_t flags,
		      struct error *err)
{
	while (message->depth)
		json_close_object(message);
	frame_seal(&message->text, flags);
	if (!dialogue_has_answered(call->dialogue))
		dialogue_begin_answer(call->dialogue, 200, STREAM_TYPE);
	return dialogue_write(call->dialogue, message->text.data, message->text.length, err);
}

void rpc_answer_error(struct e2b_call *call, const struct error *err)
{
	struct arena *arena = call->dialogue->arena;
	struct json_writer json = call->framed ? rpc_message(arena) : (struct json_writer){{arena}};
	struct error gone;

	json_open_object(&json, call->framed ? "error" : NULL);
	json_put_string(&json, "code", e2b_connect_code(err->code));
	/* The SDKs say the same when they find out by themselves. */
	json_put_string(
		&json, "message",
		err->code == UNKNOWN_WORKSPACE
			? arena_printf(arena,
				       "%s: the sandbox was killed or reached its end of life",
				       err->text)
			: err->text);
	json_close_object(&json);
	if (call->framed)
		send_frame(call, &json, FRAME_ENDS_STREAM, &gone);
	else
		e2b_answer_json(call, e2b_guest_status(err->code), &json);
}

int rpc_read(struct e2b_call *call, bool streams, struct arena *arena, const struct json_type *type,
	     void *out, struct error *err)
{
	AUTO_FREE struct arena scratch = {0};
	struct text body = {.arena = &scratch};
	struct text message;

	if (streams != call->framed)
		return fail_code(err, EMEDIUMTYPE, "this method takes %s",
				 streams ? STREAM_TYPE : "application/json");
	if (!streams)
		return e2b_read_json(call, arena, type, out, err);
	if (dialogue_read_body(call->dialogue, &body, err) < 0 ||
	    frame_unwrap(&body, &message, err) < 0)
		return -1;
	return json_decode_text(arena, message.data, message.length, type, out, err);
}

int rpc_access(const struct e2b_call *call, struct file_access *access, struct error *err)
{
	const char *header = dialogue_header(call->dialogue, "Authorization") ?: "";
	const char *encoded = text_after(header, "Basic ");
	struct text user = {.arena = call->dialogue->arena};

	*access = (struct file_access){call->tenancy};
	if (!encoded)
		return 0;
	if (!base64_decode(&user, encoded, strlen(encoded)) || !strchr(text_string(&user), ':'))
		return fail(err, "Authorization: expected a user's name and a colon, in base64");
	*strchr(user.data, ':') = '\0';
	access->user = *user.data ? user.data : NULL;
	return 0;
}

struct rpc_timing rpc_timing_of(const struct e2b_call *call)
{
	uint32_t keepalive = DEFAULT_KEEPALIVE_SECONDS;
	uint32_t timeout_ms = 0;

	/* One that does not fit, at 49 days, is as good as none. */
	parse_u32(dialogue_header(call->dialogue, "Connect-Timeout-Ms") ?: "", &timeout_ms);
	parse_u32(dialogue_header(call->dialogue, "Keepalive-Ping-Interval") ?: "", &keepalive);
	return (struct rpc_timing){
		timeout_ms, timeout_ms ? deadline_after(timeout_ms * NS_PER_MS) : NO_DEADLINE,
		MAX(keepalive, 1) * NS_PER_SECOND};
}

uint64_t rpc_next_wake(const struct rpc_timing *timing)
{
	return MIN(timing->deadline, deadline_after(timing->keepalive_ns));
}

int rpc_check_deadline(const struct rpc_timing *timing, struct error *err)
{
	return clock_now() < timing->deadline ? 0 : fail_code(err, ETIMEDOUT, "the time is up");
}

struct json_writer rpc_message(struct arena *arena)
{
	struct json_writer message = {.text.arena = arena};

	text_add_bytes(&message.text, (char[FRAME_HEAD_BYTES]){0}, FRAME_HEAD_BYTES);
	json_open_object(&message, NULL);
	return message;
}

int rpc_send(struct e2b_call *call, struct json_writer *message, struct error *err)
{
	return send_frame(call, message, 0, err);
}

int rpc_end(struct e2b_call *call, struct error *err)
{
	struct json_writer last = rpc_message(call->dialogue->arena);

	return send_frame(call, &last, FRAME_ENDS_STREAM, err);
}

int rpc_answer_nothing(struct e2b_call *call)
{
	struct json_writer json = {.text.arena = call->dialogue->arena};

	json_put_raw(&json, NULL, "{}");
	return e2b_answer_json(call, 200, &json);
}

static int decode_bytes(struct arena *arena, const struct json *value, void *out, struct error *err)
{
	struct text *bytes = out;

	*bytes = (struct text){.arena = arena};
	if (value->kind != JSON_STRING || !base64_decode(bytes, value->text, value->length))
		return fail_at(value, err, "expected base64");
	return 0;
}

const struct json_type rpc_bytes = JSON_CUSTOM(struct text, decode_bytes, NULL);
