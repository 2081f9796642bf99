#include "serve/interpreter/running.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/number.h"
#include "base/process.h"
#include "serve/interpreter/replies.h"
#include "json/schema.h"

#define IDLE_PERIOD (5 * NS_PER_SECOND)
#define SIGNAL_PATIENCE_MS 10000
#define LAST_WORDS_BYTES 1000

/* A client has one larger record in the front's memory at a time, however many contexts it runs. */
#define SMALL_RECORD_BYTES (64 * KIB)

/* It spoils a line that an earlier call has left without its newline. */
#define GREETING "!\n{\"mark\":\"%.*s\"}\n"

struct call {
	struct interpreter *interpreter;
	const struct code_request *request;
	struct arena arena;
	struct reply_stream *streams; /* stdout's and stderr's */
	bool open[2];		      /* between its READY and its DONE */
	struct text last_words;	      /* on stderr, before READY */

	struct arena record_arena;
	struct text record;
	bool record_too_large;
	struct turn large_record;
};

static uint64_t next_look(const struct code_request *request)
{
	return MIN(request->deadline, deadline_after(IDLE_PERIOD));
}

static int check_deadline(const struct code_request *request, struct error *err)
{
	if (clock_now() < request->deadline)
		return 0;
	return fail_code(err, ETIMEDOUT, "the code did not end in time");
}

static int be_idle(const struct code_request *request, struct error *err)
{
	if (check_deadline(request, err) < 0)
		return -1;
	return request->idle ? request->idle(request->listener, err) : 0;
}

int running_await(struct turn *turn, const struct code_request *request, struct error *err)
{
	int has_turn;

	while ((has_turn = turn_await(turn, next_look(request), err)) == 0)
		if (be_idle(request, err) < 0)
			return -1;
	return has_turn < 0 ? -1 : 0;
}

static int tell(const struct call *call, struct code_event event, struct error *err)
{
	return call->request->hear(call->request->listener, &event, err);
}

/* As if the code had raised it. */
static int tell_error(struct call *call, const char *name, const char *value, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer out = {.text.arena = &arena};
	struct json *object;

	json_open_object(&out, NULL);
	json_put_string(&out, "name", name);
	json_put_string(&out, "value", value);
	json_put_string(&out, "traceback", arena_printf(&arena, "%s: %s\n", name, value));
	json_close_object(&out);
	if (json_parse(&arena, out.text.data, out.text.length, &object, err) < 0)
		return -1;
	return tell(call, (struct code_event){CODE_ERROR, .object = object}, err);
}

static int add_to_record(struct call *call, const struct reply *piece, struct error *err)
{
	size_t size = call->record.length + piece->size;

	call->record_too_large |= size > JSON_MAX_BYTES;
	if (call->record_too_large)
		return 0;
	if (size > SMALL_RECORD_BYTES && !call->large_record.fiber) {
		const struct tenancy *tenancy = call->interpreter->command.tenancy;

		turn_ask(&call->large_record, tenancy->core, tenancy->terms.client, false);
		if (running_await(&call->large_record, call->request, err) < 0)
			return -1;
	}
	text_add_bytes(&call->record, piece->data, piece->size);
	return 0;
}

static int tell_record(struct call *call, enum code_news news, struct error *err)
{
	struct json *object;
	struct error cause;

	if (call->record_too_large)
		return tell_error(call, "ResultTooLarge",
				  "a result takes more than 8 MiB; write it to a file instead",
				  err);
	if (json_parse(&call->record_arena, text_string(&call->record), call->record.length,
		       &object, &cause) < 0)
		return tell_error(call, "ResultUnreadable", cause.text, err);
	if (object->kind != JSON_OBJECT)
		return 0;
	return tell(call, (struct code_event){news, .object = object}, err);
}

static void drop_record(struct call *call)
{
	arena_free(&call->record_arena);
	call->record = (struct text){.arena = &call->record_arena};
	call->record_too_large = false;
	turn_leave(&call->large_record);
}

static int take_piece(struct call *call, const struct reply *piece, struct error *err)
{
	int result = add_to_record(call, piece, err);

	if (result < 0 || piece->kind == REPLY_MORE)
		return result;
	if (piece->kind == REPLY_RESULT)
		result = tell_record(call, CODE_RESULT, err);
	else if (piece->kind == REPLY_ERROR)
		result = tell_record(call, CODE_ERROR, err);
	else if (piece->kind == REPLY_COUNT)
		result = tell_record(call, CODE_COUNT, err);
	drop_record(call);
	return result;
}

/* What is written between two calls belongs to neither. */
static int take_reply(struct call *call, int stream, const struct reply *reply, bool greeting,
		      struct error *err)
{
	if (reply->kind == (greeting ? REPLY_READY : REPLY_DONE)) {
		call->open[stream] = greeting;
	} else if (greeting && stream && reply->kind == REPLY_OUTPUT) {
		text_add_bytes(&call->last_words, reply->data,
			       MIN(reply->size, LAST_WORDS_BYTES - call->last_words.length));
	} else if (!greeting && call->open[stream]) {
		const struct code_event output = {stream ? CODE_STDERR : CODE_STDOUT, reply->data,
						  reply->size};

		return reply->kind ? take_piece(call, reply, err) : tell(call, output, err);
	}
	return 0;
}

static int fail_for_end(const struct call *call, const struct command_event *event, bool greeting,
			struct error *err)
{
	const int status = process_exit_code(event->wait_status);
	const char *words = text_string(&call->last_words);

	if (event->verdict == VERDICT_MEMORY)
		return fail_code(err, INTERPRETER_ENDED,
				 "the interpreter ran out of memory, and its variables are lost");
	if (greeting && call->interpreter->is_new)
		return fail_code(err, status == 127 ? ENOENT : INTERPRETER_ENDED,
				 "the workspace cannot run this language (status %d): %.*s", status,
				 (int)strlen(words) - text_ends_with(words, "\n"), words);
	return fail_code(err, INTERPRETER_ENDED,
			 "the interpreter ended with status %d, and its variables are lost",
			 status);
}

/* Until both streams have had their READY, or their DONE. */
static int converse(struct call *call, bool greeting, struct error *err)
{
	while (call->open[0] != greeting || call->open[1] != greeting) {
		struct command_event event;
		struct reply reply;
		int news = command_next(&call->interpreter->command, next_look(call->request),
					&event, err);
		int stream = news == COMMAND_STDERR;

		if (news < 0 || (news == COMMAND_QUIET && be_idle(call->request, err) < 0))
			return -1;
		if (news == COMMAND_ENDED)
			return fail_for_end(call, &event, greeting, err);
		if (news == COMMAND_QUIET)
			continue;
		if (check_deadline(call->request, err) < 0)
			return -1;
		replies_feed(&call->streams[stream], event.data, event.size);
		while (replies_next(&call->streams[stream], &reply))
			if (take_reply(call, stream, &reply, greeting, err) < 0)
				return -1;
	}
	return 0;
}

/* One that has ended takes no input. Its output says why. */
static int say(struct remote_command *command, const char *line, struct error *err)
{
	return command_write(command, line, strlen(line), err) < 0 && err->code != EPIPE ? -1 : 0;
}

static int greet(struct call *call, struct error *err)
{
	const char *mark = core_new_secret(&call->arena);

	call->streams = arena_array(&call->arena, 2, sizeof(*call->streams));
	replies_init(&call->streams[0], mark);
	replies_init(&call->streams[1], mark);
	if (say(&call->interpreter->command,
		arena_printf(&call->arena, GREETING, MARK_LENGTH, mark), err) < 0)
		return -1;
	return converse(call, true, err);
}

static int send_code(struct call *call, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	struct json_writer line = {.text.arena = &arena};
	size_t bom = utf8_bom_length(call->request->code, call->request->size);

	json_open_object(&line, NULL);
	json_put_bytes(&line, "code", call->request->code + bom, call->request->size - bom);
	json_open_object(&line, "env");
	FOR_EACH(variable, &call->request->env)
		json_put_string(&line, variable->key, variable->value);
	json_close_object(&line);
	json_close_object(&line);
	text_add(&line.text, "\n");
	return say(&call->interpreter->command, line.text.data, err);
}

/* It leads a process group, which only a program in the workspace can name. */
void running_signal(struct remote_command *command, int signal)
{
	AUTO_FREE struct arena arena = {0};
	AUTO_COMMAND struct remote_command kill = {0};
	struct command_plan plan = {
		.plain_env = true, .workdir = "/", .timeout_ms = SIGNAL_PATIENCE_MS};
	struct command_event event = {0};
	struct error err;
	int news = -1;

	plan.args = text_split(&arena, "/bin/sh -c", " ");
	strings_add(&arena, &plan.args, arena_printf(&arena, "kill -%d -%u", signal, command->pid));
	if (command_start(&kill, command->tenancy, &plan, &err) == 0)
		do
			news = command_next(&kill, NO_DEADLINE, &event, &err);
		while (news >= 0 && news != COMMAND_ENDED);

	/* The workspace may have no room for another process. */
	if ((news < 0 || event.wait_status) && command_signal(command, signal, &err) == 0)
		command_sync(command, &err);
}

/* A fiber of its own, since a cancelled one cannot wait. `argument` lasts until the first wait. */
static void interrupt(void *argument)
{
	const struct interpreter *interpreter = argument;
	const struct command_choice choice = {interpreter->command.pid};
	AUTO_FREE struct arena arena = {0};
	AUTO_RELEASE struct tenancy *tenancy = tenancy_hold(interpreter->command.tenancy);
	AUTO_COMMAND struct remote_command command = {0};
	AUTO_TURN struct turn turn = {0};
	struct error err;

	turn_ask(&turn, tenancy, arena_strdup(&arena, interpreter->id), true);
	if (command_join(&command, tenancy, &choice, &err) < 0)
		return;
	running_signal(&command, SIGINT);

	/* Node cannot take a signal in every loop, but a greeting tells it too. */
	say(&command, arena_printf(&arena, GREETING, MARK_LENGTH, core_new_secret(&arena)), &err);
}

static int run(struct call *call, bool *begun, struct error *err)
{
	if (greet(call, err) < 0)
		return -1;
	if (!call->request->code)
		return 0;
	call->interpreter->is_new = false;
	if (send_code(call, err) < 0 || tell(call, (struct code_event){CODE_BEGUN}, err) < 0)
		return -1;
	*begun = true;
	return converse(call, false, err);
}

int running_call(struct interpreter *interpreter, const struct code_request *request, bool *begun,
		 struct error *err)
{
	struct call call = {interpreter, request};
	struct error ignored;
	int result;

	call.last_words.arena = &call.arena;
	call.record.arena = &call.record_arena;
	result = run(&call, begun, err);
	drop_record(&call);
	if (result < 0 && err->code == INTERPRETER_ENDED && *begun)
		tell_error(&call, "InterpreterEnded", err->text, &ignored);
	else if (result < 0 && err->code != INTERPRETER_ENDED && !interpreter->is_new)
		fiber_start(interrupt, interpreter);
	arena_free(&call.arena);
	return result;
}
