/* The verbs of `redoubt workspace` and `redoubt snapshot`. Each is a command of its own. */
#pragma once

#include "commands/command.h"
#include "workspace/workspace.h"

extern const struct command workspace_create_command, workspace_exec_command, workspace_cp_command,
	workspace_list_command, snapshot_list_command;

/* The caller's workspaces: in the directory of --root, if that was given. */
int workspaces_of_call(struct invocation *call, struct workspaces *all, struct error *err);

/* The same for a verb that may start processes in one. It may execute this program anew. */
int workspaces_to_run(struct invocation *call, struct workspaces *all, struct error *err);
