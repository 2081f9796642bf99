/* `pause` and `resume`. */
#include "commands/command.h"

static int change(struct invocation *call, int (*how)(struct container *, struct error *),
		  struct error *err)
{
	AUTO_CONTAINER struct container container = CONTAINER_NONE;

	if (invocation_container(call, CONTAINER_CHANGE, &container, err) < 0)
		return -1;
	return how(&container, err);
}

static int freeze(struct invocation *call, struct error *err)
{
	return change(call, container_pause, err);
}

static int thaw(struct invocation *call, struct error *err)
{
	return change(call, container_resume, err);
}

const struct command pause_command = {
	.name = "pause",
	.arguments = "ID",
	.summary = "freeze every process of a container",
	.least_args = 1,
	.most_args = 1,
	.run = freeze,
};

const struct command resume_command = {
	.name = "resume",
	.arguments = "ID",
	.summary = "let a paused container go on",
	.least_args = 1,
	.most_args = 1,
	.run = thaw,
};
