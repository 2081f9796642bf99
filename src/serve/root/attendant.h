/*
 * An attendant: a clerk that has started a command, and stays with it. It is the execution's
 * watcher and holds its pipes, so the command lives on while the service is down. It passes bytes
 * between the command and its visitors, which are sockets to the front, and reads none of them.
 *
 * It holds one parcel of output, and takes no more until every visitor that hears has that one.
 */
#pragma once

#include "workspace/workspace.h"

/*
 * Serves a START, whose fields are those of struct command_plan (core/commands.h), and "client".
 * An error means that nothing has been sent yet.
 */
int attendant_run(const struct workspaces *all, const char *id, const struct pairs *request,
		  int front, struct error *err);
