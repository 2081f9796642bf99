#include "serve/mcp/running.h"

#include "base/number.h"

#define PROGRESS_SECONDS 5

struct running_call {
	LIST_ENTRY(running_call) link;
	struct dialogue *dialogue;
	struct tool_caller *caller;
	const struct jsonrpc_request *request;
	const char *id, *session;
	bool as_events;
	struct fiber *waiter;
	struct fiber *worker; /* NULL once the tool has ended */
	bool cancelled;
	struct text response;
};

static LIST_HEAD(, running_call) calls;

static const char *session_of(const struct dialogue *dialogue)
{
	return dialogue_header(dialogue, "Mcp-Session-Id");
}

static void cancel(struct running_call *call)
{
	if (call->worker && !call->cancelled)
		fiber_cancel(call->worker);
	call->cancelled = true;
}

/* Without a session, another program with the same token could have a call of the same id. */
void running_cancel(const struct dialogue *dialogue, const struct allowance *allowance,
		    const char *id)
{
	const char *session = session_of(dialogue);

	for (struct running_call *call = LIST_FIRST(&calls); session && call;
	     call = LIST_NEXT(call, link))
		if (call->caller->allowance == allowance && text_equal(call->session, session) &&
		    text_equal(call->id, id))
			cancel(call);
}

static void work(void *argument)
{
	struct running_call *call = argument;
	struct arena *arena = call->dialogue->arena;
	struct json_writer out = jsonrpc_open_result(arena, call->request);
	struct error err;

	call->worker = fiber_self();
	call->response = tools_call(call->caller, call->request, &out, &err) < 0
				 ? jsonrpc_failure(arena, call->request, &err)
				 : jsonrpc_close_result(&out);
	call->worker = NULL;
	fiber_wake(call->waiter);
}

/* A write fails only once the client has gone, and then this fiber is cancelled. */
static void send_bytes(struct running_call *call, const char *data, size_t size)
{
	struct error ignored;

	dialogue_write(call->dialogue, data, size, &ignored);
}

static void send_message(struct running_call *call, const struct text *message)
{
	if (call->as_events)
		send_bytes(call, "data: ", strlen("data: "));
	send_bytes(call, message->data, message->length);
	send_bytes(call, "\n\n", call->as_events ? 2 : 1);
}

/* Clients and proxies give up on a silent answer. Both forms may begin with an empty line. */
static void show_life(struct running_call *call, uint64_t seconds)
{
	AUTO_FREE struct arena arena = {0};
	const struct text progress = jsonrpc_progress(&arena, call->request, seconds);

	if (call->as_events && progress.length)
		send_message(call, &progress);
	else
		send_bytes(call, "\n", 1);
}

static void await_worker(struct running_call *call)
{
	const uint64_t start = clock_now();

	for (uint64_t seconds = PROGRESS_SECONDS; call->worker;) {
		const uint64_t due = start + seconds * NS_PER_SECOND;

		if (fiber_is_cancelled())
			cancel(call);
		if (call->cancelled || clock_now() < due) {
			fiber_await(NULL, 0, call->cancelled ? NO_DEADLINE : due);
			continue;
		}
		show_life(call, seconds);
		seconds += PROGRESS_SECONDS;
	}
}

void running_serve(struct dialogue *dialogue, struct tool_caller *caller,
		   const struct jsonrpc_request *request)
{
	struct running_call call = {
		.dialogue = dialogue,
		.caller = caller,
		.request = request,
		.id = jsonrpc_id_text(dialogue->arena, request->id),
		.session = session_of(dialogue),
		.as_events =
			strcasestr(dialogue_header(dialogue, "Accept") ?: "", "text/event-stream"),
		.waiter = fiber_self()};

	dialogue_add_header(dialogue, "X-Accel-Buffering", "no");
	dialogue_begin_answer(dialogue, 200,
			      call.as_events ? "text/event-stream" : "application/json");
	LIST_INSERT_HEAD(&calls, &call, link);
	fiber_start(work, &call);
	await_worker(&call);
	LIST_REMOVE(&call, link);
	if (!call.cancelled)
		send_message(&call, &call.response);
}
