#include "serve/root/attendant.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/number.h"
#include "serve/common/fields.h"
#include "serve/common/job_order.h"
#include "serve/common/parcel.h"
#include "serve/root/doors.h"

#define MOST_VISITORS 512
#define MOST_DESCRIPTION_BYTES (96 * KIB) /* it must fit into a socket's buffer */

/*
 * What the program left in the background may keep its pipes open. They are heard for this long
 * after its end, and in any case for as much as a pipe can have held.
 */
#define GRACE (200 * NS_PER_MS)
#define MOST_PIPE_BYTES MIB

enum {
	EVENT_DOOR = EXECUTION_EVENTS,
	EVENT_INPUT,
	EVENT_OUTPUTS,
	EVENT_VISITORS = EVENT_OUTPUTS + 2
};

/* A clerk that knocks becomes the front, by handing over its socket. */
enum visit_phase { VISIT_KNOCKING, VISIT_JOINED };

struct visitor {
	int socket; /* -1 once it has left */
	enum visit_phase phase;
	bool hears;
	bool is_owed; /* the parcel that is held */
	char *input;  /* that the program has not taken yet; no request is read meanwhile */
	size_t input_size, input_taken;
	const char *failure; /* since the last SYNC */
};

struct attendant {
	struct execution *execution; /* NULL once it has ended */
	bool lasts, terminal;
	struct text greeting, description, ending;
	int door;
	const char *door_path;
	int input, outputs[2];
	uint64_t grace_ends;
	size_t since_end[2];
	struct parcel held, request;
	int request_fd;
	struct visitor visitors[MOST_VISITORS];
	size_t visitor_count;
	struct pollfd events[EVENT_VISITORS + MOST_VISITORS];
};

static void dismiss(struct visitor *visitor)
{
	fd_close(&visitor->socket);
	free(visitor->input);
	*visitor = (struct visitor){-1};
}

/* A socket that is full of replies belongs to a front that misbehaves. */
static void reply(struct visitor *visitor, uint32_t type, const struct text *data)
{
	if (parcel_send_message(visitor->socket, type, data, -1) < 0)
		dismiss(visitor);
}

static void pay(struct attendant *self, struct visitor *visitor)
{
	if (parcel_send(visitor->socket, self->held.type, 0, self->held.data, self->held.size,
			-1) == 0)
		visitor->is_owed = false;
	else if (errno != EAGAIN)
		dismiss(visitor);
}

static void hand_out(struct attendant *self, uint32_t type, size_t size)
{
	self->held.type = type;
	self->held.size = size;
	for (size_t i = 0; i < self->visitor_count; i++) {
		struct visitor *visitor = &self->visitors[i];

		visitor->is_owed =
			visitor->phase == VISIT_JOINED && (visitor->hears || type == PARCEL_ENDED);
		if (visitor->is_owed)
			pay(self, visitor);
	}
}

static bool owes(const struct attendant *self)
{
	for (size_t i = 0; i < self->visitor_count; i++)
		if (self->visitors[i].is_owed)
			return true;
	return false;
}

static void feed(struct attendant *self, struct visitor *visitor)
{
	ssize_t taken = write(self->input, visitor->input + visitor->input_taken,
			      visitor->input_size - visitor->input_taken);

	if (taken < 0 && errno == EAGAIN)
		return;
	if (taken < 0)
		visitor->failure = "the command takes no input, or no more of it";
	else if ((visitor->input_taken += (size_t)taken) < visitor->input_size)
		return;
	free(visitor->input);
	visitor->input = NULL;
}

static void on_commands(struct attendant *self, struct visitor *visitor)
{
	reply(visitor, PARCEL_ITEM, &self->description);
	dismiss(visitor);
}

static void on_join(struct attendant *self, struct visitor *visitor)
{
	fd_replace(&visitor->socket, fd_take(&self->request_fd));
	visitor->phase = VISIT_JOINED;
	visitor->hears = self->request.value;
	if (fd_set_nonblocking(visitor->socket) < 0)
		dismiss(visitor);
	else
		reply(visitor, PARCEL_DONE, &self->greeting);
}

static void on_input(struct attendant *self, struct visitor *visitor)
{
	visitor->input = malloc(self->request.size + 1);
	if (!visitor->input)
		out_of_memory();
	memcpy(visitor->input, self->request.data, self->request.size);
	visitor->input_size = self->request.size;
	visitor->input_taken = 0;
	feed(self, visitor);
}

static void on_close_input(struct attendant *self, struct visitor *visitor)
{
	if (self->terminal)
		visitor->failure = "a terminal's input cannot be closed; send it ^D";
	else
		fd_close(&self->input);
}

static void on_signal(struct attendant *self, struct visitor *visitor)
{
	struct error err;

	if (self->execution &&
	    (self->request.value >= NSIG ||
	     execution_signal(self->execution, (int)self->request.value, &err) < 0))
		visitor->failure = "the signal could not be sent";
}

static void on_resize(struct attendant *self, struct visitor *visitor)
{
	if (!self->terminal)
		visitor->failure = "the command has no terminal";
	else if (self->execution)
		execution_resize(self->execution,
				 (struct console_size){.height = self->request.value >> 16,
						       .width = self->request.value & UINT16_MAX});
}

static void on_sync(struct attendant *self, struct visitor *visitor)
{
	const char *failure = visitor->failure;

	(void)self;
	visitor->failure = NULL;
	if (!failure)
		reply(visitor, PARCEL_DONE, &(struct text){0});
	else if (parcel_send(visitor->socket, PARCEL_FAILED, EINVAL, failure, strlen(failure), -1) <
		 0)
		dismiss(visitor);
}

/* Any other request, or one out of its phase, ends the visit. */
static const struct {
	enum visit_phase phase;
	enum parcel_type type;
	void (*serve)(struct attendant *self, struct visitor *visitor);
} requests[] = {
	{VISIT_KNOCKING, PARCEL_COMMANDS, on_commands},
	{VISIT_KNOCKING, PARCEL_JOIN, on_join},
	{VISIT_JOINED, PARCEL_INPUT, on_input},
	{VISIT_JOINED, PARCEL_CLOSE_INPUT, on_close_input},
	{VISIT_JOINED, PARCEL_SIGNAL, on_signal},
	{VISIT_JOINED, PARCEL_RESIZE, on_resize},
	{VISIT_JOINED, PARCEL_SYNC, on_sync},
};

static void take_request(struct attendant *self, struct visitor *visitor)
{
	int received = parcel_receive(visitor->socket, &self->request,
				      visitor->phase == VISIT_KNOCKING ? &self->request_fd : NULL);
	size_t row = 0;

	if (received < 0 && errno == EAGAIN)
		return;
	while (row < ARRAY_SIZE(requests) &&
	       (requests[row].phase != visitor->phase || requests[row].type != self->request.type))
		row++;
	if (received > 0 && row < ARRAY_SIZE(requests))
		requests[row].serve(self, visitor);
	else
		dismiss(visitor);
	fd_close(&self->request_fd);
}

static void serve_visitor(struct attendant *self, struct visitor *visitor, short ready)
{
	if (visitor->is_owed && ready & POLLOUT)
		pay(self, visitor);
	if (visitor->input && ready & (POLLHUP | POLLERR))
		dismiss(visitor);
	else if (visitor->input)
		feed(self, visitor);
	else if (visitor->socket >= 0 && ready & ~POLLOUT)
		take_request(self, visitor);
}

static void serve_visitors(struct attendant *self)
{
	size_t staying = 0;
	int socket;

	for (size_t i = 0; i < self->visitor_count; i++) {
		serve_visitor(self, &self->visitors[i], self->events[EVENT_VISITORS + i].revents);
		if (self->visitors[i].socket >= 0)
			self->visitors[staying++] = self->visitors[i];
	}
	self->visitor_count = staying;
	socket = self->events[EVENT_DOOR].revents
			 ? accept4(self->door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
			 : -1;
	if (socket >= 0)
		self->visitors[self->visitor_count++] = (struct visitor){socket};
}

/* Returns whether the stream may still have something that came before the program's end. */
static bool pass_output(struct attendant *self, int stream)
{
	ssize_t size = read(self->outputs[stream], self->held.data, PARCEL_BYTES);

	if (size > 0) {
		hand_out(self, stream ? PARCEL_STDERR : PARCEL_STDOUT, (size_t)size);
		self->since_end[stream] += self->execution ? 0 : (size_t)size;
		return self->since_end[stream] < MOST_PIPE_BYTES;
	}
	if (size == 0 || errno != EAGAIN)
		fd_close(&self->outputs[stream]);
	return false;
}

static bool has_output(const struct attendant *self)
{
	return self->outputs[0] >= 0 || self->outputs[1] >= 0;
}

/* Returns whether all has been passed on that the end has to wait for. */
static bool pass_outputs(struct attendant *self)
{
	/* The two take turns to go first, so that a flood on one cannot starve the other. */
	int first = self->held.type == PARCEL_STDOUT;
	bool late = !self->execution && clock_now() >= self->grace_ends;
	bool more = false;

	for (int i = 0; i < 2; i++) {
		int stream = first ^ i;

		if (owes(self))
			return false;
		if (self->outputs[stream] >= 0 &&
		    (late || self->events[EVENT_OUTPUTS + stream].revents))
			more |= pass_output(self, stream);
	}
	return !self->execution && !owes(self) && (late ? !more : !has_output(self));
}

static void shut_door(struct attendant *self)
{
	if (self->door >= 0)
		unlink(self->door_path);
	fd_close(&self->door);
}

static int step(struct attendant *self, struct error *err)
{
	int ended = execution_step(self->execution, self->events, err);
	const struct job_result *result;

	if (ended <= 0)
		return ended;
	result = execution_result(self->execution);
	fields_add_number(&self->ending, "status", (uint64_t)result->wait_status);
	fields_add_number(&self->ending, "verdict", result->verdict);
	shut_door(self);
	self->events[EVENT_DOOR].revents = 0;
	execution_close(self->execution);
	self->execution = NULL;
	self->grace_ends = deadline_after(GRACE);
	return 0;
}

static int await_events(struct attendant *self, struct error *err)
{
	struct pollfd *events = self->events;
	bool owing = owes(self);
	uint64_t deadline = owing ? NO_DEADLINE : self->grace_ends;

	for (size_t i = 0; i < EVENT_VISITORS; i++)
		events[i] = (struct pollfd){-1};
	if (self->execution)
		deadline = execution_want(self->execution, events);
	if (self->visitor_count < MOST_VISITORS)
		events[EVENT_DOOR] = (struct pollfd){self->door, POLLIN};
	for (int stream = 0; stream < 2 && !owing; stream++)
		events[EVENT_OUTPUTS + stream] = (struct pollfd){self->outputs[stream], POLLIN};
	for (size_t i = 0; i < self->visitor_count; i++) {
		const struct visitor *visitor = &self->visitors[i];

		events[EVENT_VISITORS + i] =
			(struct pollfd){visitor->socket, (short)((visitor->input ? 0 : POLLIN) |
								 (visitor->is_owed ? POLLOUT : 0))};
		if (visitor->input)
			events[EVENT_INPUT] = (struct pollfd){self->input, POLLOUT};
		/* Another visitor has closed it, and this one must hear of that. */
		if (visitor->input && self->input < 0)
			deadline = 0;
	}
	if (poll_until(events, EVENT_VISITORS + self->visitor_count, deadline) < 0)
		return fail_errno(err, "wait for a command");
	return 0;
}

/* Returns 1 once every visitor knows of the end, and 0 if the command is not wanted any more. */
static int attend(struct attendant *self, struct error *err)
{
	do {
		if (await_events(self, err) < 0 || (self->execution && step(self, err) < 0))
			return -1;
		serve_visitors(self);
		if (self->execution && !self->lasts && !self->visitor_count)
			return 0;
	} while (!pass_outputs(self));
	memcpy(self->held.data, self->ending.data, self->ending.length);
	hand_out(self, PARCEL_ENDED, self->ending.length);
	while (owes(self)) {
		if (await_events(self, err) < 0)
			return -1;
		serve_visitors(self);
	}
	return 1;
}

static struct workspace_command read_command(struct arena *arena, const struct pairs *request)
{
	struct strings own = fields_each(arena, request, "env");
	struct workspace_command command = {
		.args = fields_each(arena, request, "arg"),
		.env = fields_each(arena, request, "base_env"),
		.user = pairs_get(request, "user"),
		.workdir = pairs_get(request, "workdir"),
		.limits.wall_ms = MIN(fields_number(request, "timeout_ms"), UINT32_MAX),
		.terminal = fields_number(request, "terminal"),
		.terminal_size = {.height = (uint16_t)fields_number(request, "rows"),
				  .width = (uint16_t)fields_number(request, "columns")},
		.direct = true,
		.client = pairs_get(request, "client"),
	};

	FOR_EACH(assignment, &own)
		strings_add(arena, &command.env, *assignment);
	return command;
}

/* Keeps one end, which does not block, and returns the program's. */
static int make_pipe(int *own, int own_end)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*own = ends[own_end];
	fd_set_nonblocking(*own);
	return ends[!own_end];
}

static int launch(struct attendant *self, const struct workspaces *all, const char *id,
		  struct workspace_command *command, struct error *err)
{
	AUTO_CLOSE int input = command->input = make_pipe(&self->input, 1);
	AUTO_CLOSE int output = command->output = make_pipe(&self->outputs[0], 0);
	AUTO_CLOSE int errors = command->errors = make_pipe(&self->outputs[1], 0);

	if (input < 0 || output < 0 || errors < 0)
		return fail_errno(err, "make a command's pipes");
	if (!command->args.count || !command->client || !order_label_is_valid(command->client))
		return fail(err, "the request names no program, or no client");
	self->execution = workspace_exec(all, id, command, err);
	if (!self->execution || !command->terminal)
		return self->execution ? 0 : -1;
	fd_replace(&self->input, fcntl(execution_terminal(self->execution), F_DUPFD_CLOEXEC, 0));
	fd_replace(&self->outputs[0], fcntl(self->input, F_DUPFD_CLOEXEC, 0));
	fd_close(&self->outputs[1]);
	return fd_set_nonblocking(self->outputs[0]) < 0 ? fail_errno(err, "use a terminal") : 0;
}

static void describe(struct attendant *self, const struct pairs *request, pid_t pid)
{
	static const char *const shown[] = {"tag", "unlisted", "workdir", "arg", "env"};

	fields_add_number(&self->greeting, "pid", (uint64_t)pid);
	fields_add_number(&self->greeting, "terminal", self->terminal);
	fields_add_number(&self->description, "pid", (uint64_t)pid);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		FOR_EACH(field, request)
			if (text_equal(field->key, shown[i]) &&
			    self->description.length + strlen(field->value) <
				    MOST_DESCRIPTION_BYTES)
				fields_add(&self->description, field->key, field->value);
}

static int open_up(struct attendant *self, const struct host *host, const char *id,
		   const struct pairs *request, struct error *err)
{
	pid_t pid = execution_inner_pid(self->execution);

	if (!self->terminal && !fields_number(request, "takes_input"))
		fd_close(&self->input);
	describe(self, request, pid);
	if (self->lasts && (self->door = door_open(host, id, pid, &self->door_path, err)) < 0)
		return -1;
	if (fd_set_nonblocking(self->visitors[0].socket) < 0)
		return fail_errno(err, "answer the front");
	reply(&self->visitors[0], PARCEL_DONE, &self->greeting);
	/* It may outlive the service, and whoever reads the service's log must see its end. */
	dup2(STDIN_FILENO, STDERR_FILENO);
	return 0;
}

int attendant_run(const struct workspaces *all, const char *id, const struct pairs *request,
		  int front, struct error *err)
{
	static struct attendant self;
	struct arena *arena = all->runtime->arena;
	struct workspace_command command = read_command(arena, request);
	int result = -1;

	self.lasts = fields_number(request, "lasts");
	self.terminal = command.terminal;
	self.greeting.arena = self.description.arena = self.ending.arena = arena;
	self.door = self.request_fd = -1;
	self.visitors[self.visitor_count++] = (struct visitor){front, VISIT_JOINED, .hears = true};
	if (launch(&self, all, id, &command, err) == 0)
		result = open_up(&self, &all->runtime->host, id, request, err);
	if (result < 0) {
		execution_close(self.execution);
		return -1;
	}
	result = attend(&self, err);
	shut_door(&self);
	execution_close(self.execution);
	for (; self.visitor_count; self.visitor_count--) {
		if (result < 0)
			parcel_send_error(self.visitors[self.visitor_count - 1].socket, err);
		dismiss(&self.visitors[self.visitor_count - 1]);
	}
	/* What the program left in the background would die of SIGPIPE if nobody read. */
	for (int stream = 0; stream < 2 && result > 0 && !self.terminal; stream++)
		if (self.outputs[stream] >= 0)
			workspace_abandon_pipe(all, id, self.outputs[stream]);
	return 0;
}
