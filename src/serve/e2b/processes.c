#include "serve/e2b/processes.h"

#include <ctype.h>
#include <sys/wait.h>

#include "base/number.h"
#include "serve/api/admission.h"
#include "serve/common/base64.h"
#include "serve/e2b/frames.h"
#include "serve/e2b/process_messages.h"
#include "serve/e2b/rpc.h"

/* How long the answer to a SIGKILL waits for the end, so that the next call finds it dead. */
#define DYING_TIME (2 * NS_PER_SECOND)

/* The SDKs keep a stream of input alive every 50 seconds. */
#define INPUT_PATIENCE_SECONDS 120

static struct json_writer event_message(struct arena *arena, const char *kind)
{
	struct json_writer message = rpc_message(arena);

	json_open_object(&message, "event");
	json_open_object(&message, kind);
	return message;
}

static int send_output(struct e2b_call *call, const char *stream, const struct command_event *event,
		       struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer message = event_message(&arena, "data");

	json_put_raw(&message, stream, "\"");
	base64_encode(&message.text, event->data, event->size);
	text_add(&message.text, "\"");
	return rpc_send(call, &message, err);
}

/* In the words that E2B's own daemon has. */
static const char *describe_end(struct arena *arena, const struct command_event *event)
{
	char *text;

	if (WIFEXITED(event->wait_status))
		text = arena_printf(arena, "exit status %d", WEXITSTATUS(event->wait_status));
	else
		text = arena_printf(arena, "signal: %s",
				    sigdescr_np(WTERMSIG(event->wait_status)) ?: "unknown");
	for (char *letter = text; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return event->verdict == VERDICT_MEMORY
		       ? arena_printf(arena, "%s (the workspace ran out of memory)", text)
		       : text;
}

static int send_end(struct e2b_call *call, const struct command_event *event, struct error *err)
{
	struct json_writer message = event_message(call->dialogue->arena, "end");
	const char *status = describe_end(call->dialogue->arena, event);
	bool exited = WIFEXITED(event->wait_status);

	if (event->verdict == VERDICT_TIMEOUT)
		return fail_code(err, ETIMEDOUT, "the command's time is up, and it was killed");
	json_put_i64(&message, "exitCode", exited ? WEXITSTATUS(event->wait_status) : -1);
	json_put_bool(&message, "exited", exited);
	json_put_string(&message, "status", status);
	if (event->wait_status)
		json_put_string(&message, "error", status);
	return rpc_send(call, &message, err) < 0 ? -1 : rpc_end(call, err);
}

static int keep_alive(struct e2b_call *call, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer message = event_message(&arena, "keepalive");

	return rpc_send(call, &message, err);
}

static int relay(struct e2b_call *call, struct remote_command *command,
		 const struct rpc_timing *timing, struct error *err)
{
	struct json_writer greeting = event_message(call->dialogue->arena, "start");
	const char *first_stream = command->terminal ? "pty" : "stdout";
	int sent;

	json_put_u64(&greeting, "pid", command->pid);
	sent = rpc_send(call, &greeting, err);
	while (sent == 0) {
		struct command_event event;
		int news = command_next(command, rpc_next_wake(timing), &event, err);

		if (news == COMMAND_ENDED)
			return send_end(call, &event, err);
		if (news < 0 || rpc_check_deadline(timing, err) < 0)
			return -1;
		if (news == COMMAND_QUIET)
			sent = keep_alive(call, err);
		else
			sent = send_output(call, news == COMMAND_STDERR ? "stderr" : first_stream,
					   &event, err);
	}
	return -1;
}

/* Apart from start(), so that the request is freed before the command's long life. */
static int launch(struct e2b_call *call, struct remote_command *command, uint64_t timeout_ms,
		  struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct start_request request = {0};
	struct command_plan plan = {.timeout_ms = timeout_ms, .lasts = true};
	struct file_access access;

	if (rpc_access(call, &access, err) < 0 ||
	    rpc_read(call, true, &arena, &start_request_type, &request, err) < 0)
		return -1;
	strings_add(&arena, &plan.args, request.process.program);
	FOR_EACH(arg, &request.process.args)
		strings_add(&arena, &plan.args, *arg);
	plan.env = request.process.env;
	plan.user = access.user;
	plan.tag = request.tag;
	plan.takes_input = !request.takes_input.set || request.takes_input.value;
	plan.terminal = request.terminal;
	plan.columns = request.terminal ? request.terminal->size.columns : 0;
	plan.rows = request.terminal ? request.terminal->size.rows : 0;
	plan.workdir = files_resolve(&arena, access, request.process.workdir, err);
	if (plan.workdir && command_start(command, call->tenancy, &plan, err) == 0)
		return 0;
	/* The SDKs would take "not found" for the command. */
	if (err->code == ENOENT)
		err->code = EINVAL;
	return -1;
}

static int start(struct e2b_call *call, struct error *err)
{
	AUTO_COMMAND struct remote_command command = {0};
	struct rpc_timing timing = rpc_timing_of(call);

	if (launch(call, &command, timing.timeout_ms, err) < 0)
		return -1;
	/* Its attendant keeps the time, and the end tells of it. */
	timing.deadline = NO_DEADLINE;
	return relay(call, &command, &timing, err);
}

static int join_to_hear(struct e2b_call *call, struct remote_command *command, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct process_request request = {.choice.hears = true};

	if (rpc_read(call, true, &arena, &process_request_type, &request, err) < 0)
		return -1;
	return command_join(command, call->tenancy, &request.choice, err);
}

static int rejoin(struct e2b_call *call, struct error *err)
{
	AUTO_COMMAND struct remote_command command = {0};
	const struct rpc_timing timing = rpc_timing_of(call);

	return join_to_hear(call, &command, err) < 0 ? -1 : relay(call, &command, &timing, err);
}

/* What a unary method does to the command that it names. */
typedef int command_action(struct remote_command *command, const struct process_request *request,
			   struct error *err);

static int act(struct e2b_call *call, command_action *action, struct error *err)
{
	AUTO_COMMAND struct remote_command command = {0};
	AUTO_FREE struct arena arena = {0};
	struct process_request request = {0};

	if (rpc_read(call, false, &arena, &process_request_type, &request, err) < 0 ||
	    command_join(&command, call->tenancy, &request.choice, err) < 0)
		return -1;
	if (action(&command, &request, err) == 0)
		return rpc_answer_nothing(call);
	return err->code == EPIPE ? fail_code(err, UNKNOWN_COMMAND, "the command has ended") : -1;
}

static int do_input(struct remote_command *command, const struct process_request *request,
		    struct error *err)
{
	if (command_write(command, request->input.data, request->input.length, err) < 0)
		return -1;
	return command_sync(command, err);
}

static int do_close(struct remote_command *command, const struct process_request *request,
		    struct error *err)
{
	(void)request;
	return command_close_input(command, err) < 0 ? -1 : command_sync(command, err);
}

static int do_signal(struct remote_command *command, const struct process_request *request,
		     struct error *err)
{
	struct command_event end;

	if (!request->signal)
		return fail(err, "signal: expected SIGNAL_SIGKILL or SIGNAL_SIGTERM");
	if (command_signal(command, request->signal, err) < 0)
		return -1;
	if (request->signal != SIGKILL)
		return command_sync(command, err);
	return command_next(command, deadline_after(DYING_TIME), &end, err) < 0 ? -1 : 0;
}

static int do_resize(struct remote_command *command, const struct process_request *request,
		     struct error *err)
{
	const struct terminal_request *terminal = request->terminal;

	if (terminal &&
	    command_resize(command, terminal->size.columns, terminal->size.rows, err) < 0)
		return -1;
	return command_sync(command, err);
}

static int send_input(struct e2b_call *call, struct error *err)
{
	return act(call, do_input, err);
}

static int close_input(struct e2b_call *call, struct error *err)
{
	return act(call, do_close, err);
}

static int send_signal(struct e2b_call *call, struct error *err)
{
	return act(call, do_signal, err);
}

static int resize(struct e2b_call *call, struct error *err)
{
	return act(call, do_resize, err);
}

/* A stream is no body that waits its turn for memory, so a client's messages are bounded here. */
struct held_message {
	struct e2b_call *call;
	struct client *client;
	size_t bytes;
};

static ssize_t read_held(void *context, void *buffer, size_t room, struct error *err)
{
	struct held_message *held = context;
	ssize_t size = dialogue_read(held->call->dialogue, buffer, room, err);

	if (size <= 0)
		return size;
	held->bytes += (size_t)size;
	held->client->input_bytes += (size_t)size;
	if (held->client->input_bytes > 4 * held->call->api->core->config->max_body)
		return fail_code(err, ADMISSION_BUSY,
				 "this client has too much input that its commands have not read");
	return size;
}

static void release_held(struct held_message *held)
{
	held->client->input_bytes -= held->bytes;
}

/* Returns 1, or 0 at the end of the stream. */
static int take_input_event(struct e2b_call *call, struct remote_command *command,
			    struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct text message = {.arena = &arena};
	struct input_event event = {0};
	__attribute__((cleanup(release_held))) struct held_message held = {
		call, clients_named(call->api->clients, call->client)};
	int more = frame_read((struct source){read_held, &held}, call->api->core->config->max_body,
			      &message, err);

	if (more <= 0)
		return more;
	if (json_decode_text(&arena, text_string(&message), message.length, &input_event_type,
			     &event, err) < 0)
		return -1;
	if (event.start) {
		command_close(command);
		if (command_join(command, call->tenancy, &event.start->choice, err) < 0)
			return -1;
	}
	if (event.data && !command->tenancy)
		return fail(err, "the stream has named no command yet");
	return event.data && do_input(command, event.data, err) < 0 ? -1 : 1;
}

static int stream_input(struct e2b_call *call, struct error *err)
{
	AUTO_COMMAND struct remote_command command = {0};
	struct json_writer nothing = rpc_message(call->dialogue->arena);
	int more;

	if (!call->framed)
		return fail_code(err, EMEDIUMTYPE, "this method takes a stream");
	dialogue_allow_silence(call->dialogue, INPUT_PATIENCE_SECONDS);
	do
		more = take_input_event(call, &command, err);
	while (more > 0);
	if (more < 0 && err->code == EPIPE)
		return fail_code(err, UNKNOWN_COMMAND, "the command has ended");
	return more < 0 || rpc_send(call, &nothing, err) < 0 ? -1 : rpc_end(call, err);
}

struct roll {
	struct e2b_call *call;
	struct json_writer json;
};

static int put_process(void *context, const struct command_summary *summary, struct error *err)
{
	const struct command_plan *plan = &summary->plan;
	struct roll *roll = context;
	struct json_writer *json = &roll->json;

	if (plan->unlisted || !plan->args.count)
		return 0;
	json_open_object(json, NULL);
	json_put_u64(json, "pid", summary->pid);
	if (plan->tag)
		json_put_string(json, "tag", plan->tag);
	json_open_object(json, "config");
	json_put_string(json, "cmd", plan->args.items[0]);
	json_encode(json, "args", &json_strings,
		    &(struct strings){plan->args.items + 1, plan->args.count - 1});
	json_encode(json, "envs", &json_pairs, &plan->env);
	json_put_string(json, "cwd", plan->workdir ?: "");
	json_close_object(json);
	json_close_object(json);
	return e2b_flush_json(roll->call, json, err);
}

static int list(struct e2b_call *call, struct error *err)
{
	struct roll roll = {call, {.text.arena = call->dialogue->arena}};
	AUTO_FREE struct arena arena = {0};
	struct process_request unused = {0};

	if (rpc_read(call, false, &arena, &process_request_type, &unused, err) < 0)
		return -1;
	arena_free(&arena);
	json_open_object(&roll.json, NULL);
	json_open_array(&roll.json, "processes");
	if (commands_list(call->tenancy, put_process, &roll, err) < 0)
		return -1;
	json_close_array(&roll.json);
	json_close_object(&roll.json);
	return e2b_flush_json(call, &roll.json, err);
}

static const struct e2b_route routes[] = {
	{"POST", "/process.Process/Start", start},
	{"POST", "/process.Process/Connect", rejoin},
	{"POST", "/process.Process/List", list},
	{"POST", "/process.Process/SendInput", send_input},
	{"POST", "/process.Process/StreamInput", stream_input},
	{"POST", "/process.Process/CloseStdin", close_input},
	{"POST", "/process.Process/SendSignal", send_signal},
	{"POST", "/process.Process/Update", resize},
	{0},
};

const struct e2b_interface processes_interface = {routes, rpc_admit, rpc_answer_error};
