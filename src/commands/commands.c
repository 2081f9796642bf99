#include "commands/command.h"

extern const struct command create_command, start_command, run_command, exec_command, state_command,
	list_command, ps_command, kill_command, pause_command, resume_command, update_command,
	events_command, delete_command, spec_command, features_command, setup_command,
	sandbox_command, workspace_command, snapshot_command, image_command, explain_command,
	check_command, checkpoint_command, restore_command;

/* clang-format off */
const struct command *const commands[] = {
	&sandbox_command, &workspace_command, &snapshot_command, &image_command,
	&explain_command, &check_command, &setup_command,

	&create_command, &start_command, &run_command, &exec_command, &state_command, &list_command,
	&ps_command, &kill_command, &pause_command, &resume_command, &update_command,
	&events_command, &delete_command, &spec_command, &features_command, &checkpoint_command,
	&restore_command,
	NULL,
};
/* clang-format on */

const struct command *command_find(const struct command *const *list, const char *name)
{
	for (const struct command *const *command = list; *command; command++)
		if (text_equal((*command)->name, name))
			return *command;
	return NULL;
}
