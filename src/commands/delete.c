/* `delete`. */
#include "commands/command.h"

static const struct flag flags[] = {
	{"force", 'f', FLAG_SWITCH, 0, NULL, "kill it if it runs, and accept an unknown id"},
	{0},
};

static int run(struct invocation *call, struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;
	const bool *force = call->options;

	if (container_open(&call->runtime, call->args.items[0], CONTAINER_READ, &container, err) ==
		    0 &&
	    container_delete(&container, *force, err) == 0)
		return 0;
	return *force && err->code == CONTAINER_UNKNOWN ? 0 : -1;
}

const struct command delete_command = {
	.name = "delete",
	.arguments = "ID",
	.summary = "remove a container and all that it holds",
	.flags = flags,
	.options_size = sizeof(bool),
	.least_args = 1,
	.most_args = 1,
	.run = run,
};
