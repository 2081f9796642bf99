/* `redoubt workspace exec`. */
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/fd.h"
#include "commands/sandbox_flags.h"
#include "commands/sandbox_watching.h"
#include "commands/workspace.h"

#define OPTION(member) offsetof(struct sandbox_options, member)

static const struct flag flags[] = {
	{"timeout", 0, FLAG_TEXT, OPTION(limits[LIMIT_TIMEOUT]), "TIME",
	 "wall-clock limit (the workspace's, or none)"},
	{"cpu-time", 0, FLAG_TEXT, OPTION(limits[LIMIT_CPU_TIME]), "TIME",
	 "CPU time of all its processes"},
	{"output-limit", 0, FLAG_TEXT, OPTION(limits[LIMIT_OUTPUT]), "SIZE",
	 "stdout and stderr together"},
	{"user", 'u', FLAG_TEXT, OPTION(user), "USER[:GROUP]",
	 "by name or number (the image's, or root)"},
	{"env", 'e', FLAG_TEXTS, OPTION(env), "NAME[=VALUE]",
	 "set a variable, or pass on the caller's"},
	{"workdir", 'w', FLAG_TEXT, OPTION(workdir), "DIR",
	 "where the program starts (the workspace's)"},
	{"tty", 't', FLAG_SWITCH, OPTION(tty), NULL, "give it a terminal"},
	{"result", 0, FLAG_TEXT, OPTION(result), "FILE", "write the verdict and the usage as JSON"},
	{0},
};

struct saved_terminal {
	bool is_raw;
	struct termios modes;
};

static void restore_terminal(struct saved_terminal *saved)
{
	if (saved->is_raw)
		tcsetattr(STDIN_FILENO, TCSADRAIN, &saved->modes);
	saved->is_raw = false;
}

/* Keys then go to the program's own terminal, which edits lines and makes signals of them. */
static void make_terminal_raw(struct saved_terminal *saved)
{
	struct termios raw;

	if (tcgetattr(STDIN_FILENO, &saved->modes) < 0)
		return;
	raw = saved->modes;
	cfmakeraw(&raw);
	saved->is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

static struct console_size size_of_terminal(void)
{
	struct winsize window = {0};

	if (ioctl(STDIN_FILENO, TIOCGWINSZ, &window) < 0)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	return (struct console_size){window.ws_row ?: 24, window.ws_col ?: 80};
}

/* Flags may stand on either side of the id. */
static int read_command(struct invocation *call, struct sandbox_request *request,
			struct workspace_command *command, struct error *err)
{
	const struct sandbox_options *options = call->options;
	struct command_line rest;

	if (flags_parse(call->arena, flags, FLAGS_FIRST, call->args.items + 1, call->options, &rest,
			err) < 0 ||
	    sandbox_read_flags(call, request, err) < 0)
		return -1;
	if (!rest.args.count)
		return fail(
			err,
			"expected a program after the id, as in: workspace exec ID -- make test");
	*command = (struct workspace_command){
		.args = rest.args,
		.env = request->job.env,
		.user = options->user,
		.workdir = options->workdir,
		.limits = request->job.limits,
		.terminal = options->tty,
		.terminal_size = options->tty ? size_of_terminal() : (struct console_size){0},
		.input = STDIN_FILENO,
		.output = STDOUT_FILENO,
		.errors = STDERR_FILENO,
	};
	return 0;
}

static int open_result(struct invocation *call, const struct workspaces *all, const char *id,
		       const char *path, struct result_target *target, struct error *err)
{
	const struct sandbox_options *options = call->options;
	const char *file = result_file(call->arena, options->result, path);
	struct workspace_facts facts;

	if (file && workspace_describe(all, id, &facts, err) < 0)
		return -1;
	if (file && sandbox_check_out_of_reach(&facts.binds, file, err) < 0)
		return fail_context(err, "--result");
	return result_target_open(options->result, path, target, err);
}

static int see_through(struct execution *execution, struct interruptions interruptions,
		       const struct result_target *target, struct error *err)
{
	__attribute__((cleanup(restore_terminal))) struct saved_terminal saved = {0};

	if (execution_terminal(execution) >= 0)
		make_terminal_raw(&saved);
	if (execution_attend(execution, interruptions, err) < 0)
		return -1;
	restore_terminal(&saved);
	watching_explain(execution, true);
	return watching_hand_over(execution, interruptions, target, true);
}

static int run(struct invocation *call, struct error *err)
{
	__attribute__((cleanup(result_target_close))) struct result_target target = {.fd = -1};
	struct workspace_command command;
	struct sandbox_request request;
	struct execution *execution;
	AUTO_CLOSE int signals = -1;
	struct workspaces all;
	const char *id;
	int status;

	if (read_command(call, &request, &command, err) < 0 ||
	    workspaces_to_run(call, &all, err) < 0 ||
	    !(id = workspace_find(&all, call->args.items[0], err)) ||
	    open_result(call, &all, id, request.result, &target, err) < 0 ||
	    (signals = watching_catch_signals(command.terminal, err)) < 0)
		return -1;
	execution = workspace_exec(&all, id, &command, err);
	status = execution
			 ? see_through(execution, (struct interruptions){-1, signals}, &target, err)
			 : -1;
	execution_close(execution);
	return status;
}

const struct command workspace_exec_command = {
	.name = "exec",
	.arguments = "ID [--] PROGRAM [ARG...]",
	.summary = "run a program in it, and say how that ended",
	.flags = flags,
	.options_size = sizeof(struct sandbox_options),
	.order = FLAGS_FIRST,
	.least_args = 1,
	.most_args = ANY_NUMBER,
	.failure_status = STATUS_OUR_FAILURE,
	.run = run,
};
