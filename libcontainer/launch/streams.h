/* A process's standard descriptors: a terminal of the container's own, or what the caller gave. */
#pragma once

#include "spec/process.h"

struct terminal {
	int master;
	int peer;
	unsigned number; /* in /dev/pts */
};

/* A new terminal from the devpts below `root`. The peer comes from the master, never by a path. */
int terminal_open(int root, struct console_size size, struct terminal *terminal, struct error *err);

/* Makes the peer the controlling terminal and standard descriptors of a session's leader. */
int terminal_adopt(int peer, uint32_t owner, struct error *err);

/*
 * After the pivot: swaps the host's /dev/null, where it was passed in, for the container's. That is
 * `required` where the container's root could change the owner of the host's.
 */
int stdio_replace_null(bool required, struct error *err);

/*
 * Gives the pipes among three descriptors to a host uid, so that /dev/stdout can be opened anew.
 * Other files are the host's, and keep their owner.
 */
int stdio_give_pipes(const int stdio[3], uint32_t owner, struct error *err);

/* Whether a process may be given the descriptor as it is: a pipe, a socket or the null device. */
bool stdio_is_passable(int fd);
