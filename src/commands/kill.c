/* `kill`. */
#include <signal.h>

#include "base/process.h"
#include "commands/command.h"

static const struct flag flags[] = {
	{"all", 'a', FLAG_SWITCH, 0, NULL, "signal every process, and accept a stopped container"},
	{0},
};

static int run(struct invocation *call, struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	int signal = call->args.count > 1 ? signal_from_name(call->args.items[1]) : SIGTERM;
	const bool *all = call->options;

	if (invocation_container(call, CONTAINER_READ, &container, err) < 0)
		return -1;
	if (signal < 0)
		return fail(err, "unknown signal \"%s\"", call->args.items[1]);
	return container_signal(&container, signal, *all, err);
}

const struct command kill_command = {
	.name = "kill",
	.arguments = "ID [SIGNAL]",
	.summary = "signal a container's first process (default: TERM)",
	.flags = flags,
	.options_size = sizeof(bool),
	.least_args = 1,
	.most_args = 2,
	.run = run,
};
