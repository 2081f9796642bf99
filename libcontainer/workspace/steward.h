/*
 * The steward: one process beside each workspace that is awake, which sleeps until it is needed.
 *
 *   - It puts the workspace away when that has been idle, when its pid 1 dies, and on SIGTERM.
 *   - It ends an execution whose watcher was killed, or is stopped past the deadline.
 *   - It empties the pipes of processes in the background, which would else die of SIGPIPE.
 *
 * It keeps the caller's privilege, which the first of these takes. It parses nothing of the
 * workload's. If it is killed, the next call appoints another.
 */
#pragma once

#include "workspace/opened.h"

/* One byte in a datagram. A steward outlives an upgrade, so these are only ever added to. */
enum steward_news {
	NEWS_OF_USE = 'u',	/* also: the roster has changed */
	NEWS_OF_PIPE = 'p',	/* with one to empty until its end */
	NEWS_OF_LONG_USE = 'l', /* with a pipe; the workspace is in use until its end */
};

/* For a locked workspace that is awake: does nothing where it has a steward. */
int steward_appoint(struct workspace *workspace, struct error *err);

/* `fd` is -1, or stays the caller's. Never waits for long. Returns -1 with errno. */
int steward_tell(struct workspace *workspace, enum steward_news news, int fd);

/* Returns a descriptor, and the workspace is in use until that is closed. -1 on failure. */
int steward_announce_use(struct workspace *workspace);
