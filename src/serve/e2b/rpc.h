/*
 * Connect RPC with JSON, in which E2B's SDKs ask for commands and files. A call is unary, or has
 * streams of frames (frames.h). A stream's status is always 200, and its last frame has any error.
 */
#pragma once

#include "serve/core/files.h"
#include "serve/e2b/calls.h"

/* Sets call->framed, and checks the request's type. Then as e2b_admit_guest. */
e2b_step rpc_admit;
void rpc_answer_error(struct e2b_call *call, const struct error *err);

/* The request's one message. A method that `streams` is refused in the unary form, and the reverse.
 */
int rpc_read(struct e2b_call *call, bool streams, struct arena *arena, const struct json_type *type,
	     void *out, struct error *err);

/* Whose rights the call is to have, by its "Authorization: Basic". */
int rpc_access(const struct e2b_call *call, struct file_access *access, struct error *err);

/* What the headers ask of a stream. */
struct rpc_timing {
	uint64_t timeout_ms; /* or 0 */
	uint64_t deadline;
	uint64_t keepalive_ns;
};

struct rpc_timing rpc_timing_of(const struct e2b_call *call);

/* When to stop waiting for news; and then the error ETIMEDOUT, unless only a keepalive is due. */
uint64_t rpc_next_wake(const struct rpc_timing *timing);
int rpc_check_deadline(const struct rpc_timing *timing, struct error *err);

/* A message of a stream, with its object open. rpc_send() closes what is open, and may wait. */
struct json_writer rpc_message(struct arena *arena);
int rpc_send(struct e2b_call *call, struct json_writer *message, struct error *err);

/* Ends a stream well. */
int rpc_end(struct e2b_call *call, struct error *err);

/* Answers a unary call with {}. Returns 0. */
int rpc_answer_nothing(struct e2b_call *call);

/* Decodes base64 into a struct text. */
extern const struct json_type rpc_bytes;
