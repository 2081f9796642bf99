/* run_command */
#include <sys/wait.h>

#include "base/process.h"
#include "serve/mcp/tool_call.h"

/* What Python holds in its buffer is lost at a timeout. Some images have no bash. */
static const char in_login_shell[] =
	"export PYTHONUNBUFFERED=\"${PYTHONUNBUFFERED-1}\"; "
	"command -v bash >/dev/null && exec bash -l -c \"$1\"; exec sh -l -c \"$1\"";

static int start(struct tool_call *call, struct remote_command *command, struct error *err)
{
	const char *args[] = {"/bin/sh", "-c", in_login_shell, "sh",
			      jsonrpc_string(call->arguments, "command")};
	const struct command_plan plan = {
		.args = {args, ARRAY_SIZE(args)},
		.workdir = files_resolve(call->arena, (struct file_access){call->tenancy},
					 jsonrpc_string(call->arguments, "cwd"), err),
		.timeout_ms = tool_timeout_ms(call),
	};

	return plan.workdir ? command_start(command, call->tenancy, &plan, err) : -1;
}

/* NULL for success. */
static const char *describe_failure(struct tool_call *call, const struct command_event *end)
{
	const int code = process_exit_code(end->wait_status);

	if (end->verdict == VERDICT_TIMEOUT)
		return arena_printf(call->arena, "killed at its timeout of %g seconds",
				    (double)tool_timeout_ms(call) / 1000);
	if (end->verdict == VERDICT_SIGNALED)
		return arena_printf(call->arena, "killed by signal %d", WTERMSIG(end->wait_status));
	if (end->verdict != VERDICT_EXITED)
		return arena_printf(call->arena, "killed at the workspace's limit on %s",
				    verdict_name(end->verdict));
	return code ? arena_printf(call->arena, "exit code %d", code) : NULL;
}

int tool_run_command(struct tool_call *call, struct error *err)
{
	AUTO_COMMAND struct remote_command command = {0};
	struct excerpt output = excerpt_open(call->arena);
	struct excerpt errors = excerpt_open(call->arena);
	struct command_event event;
	const char *failure;
	struct text text;
	int news;

	if (start(call, &command, err) < 0)
		return -1;
	while ((news = command_next(&command, NO_DEADLINE, &event, err)) != COMMAND_ENDED) {
		if (news < 0)
			return -1;
		if (news != COMMAND_QUIET)
			excerpt_add(news == COMMAND_STDOUT ? &output : &errors, event.data,
				    event.size);
	}
	text = tool_join_streams(call, &output, &errors);
	failure = describe_failure(call, &event);
	if (failure || !text.length)
		tool_add_note(&text, failure ?: "no output, exit code 0");
	call->failed = failure;
	tool_put_text(call, &text);
	return 0;
}
