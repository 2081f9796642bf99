/*
 * Where the commands that last can be found. Each one's attendant listens on a socket, its door,
 * named ID.PID in /run/redoubt.d/doors.v1, which only root may enter. There is no other record of
 * a command, so none can be stale: a door that nobody answers is removed by whoever tries it.
 *
 * A clerk that knocks sends COMMANDS, and gets the command's description; or JOIN, with the socket
 * to the front, which the attendant then answers on.
 */
#pragma once

#include "base/host.h"

/* Returns a socket that listens, and its path, which the caller removes. */
int door_open(const struct host *host, const char *id, pid_t pid, const char **path,
	      struct error *err);

/* Sends the front an ITEM for each of the workspace's commands. */
int doors_describe(const struct host *host, const char *id, int front, struct error *err);

/* Hands the socket to the attendant of the command that a JOIN names. */
int doors_show_in(const struct host *host, const char *id, const struct pairs *request, int front,
		  struct error *err);

/* Removes the workspace's doors, once it is gone. */
void doors_sweep(const struct host *host, const char *id);
