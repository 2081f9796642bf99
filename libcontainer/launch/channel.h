/*
 * The protocol between the runtime and the process that it launches: typed messages on one
 * SEQPACKET socket. Steps in brackets happen only where the config needs them.
 *
 *     runtime                          child
 *        |  [<-- SPAWNED(pid or pidfd)]  |   from the process that joined namespaces for it
 *        |  [PROCEED -->]                |   it is in its cgroup
 *        |  <-- BORN                     |
 *        |  [PROCEED(fd) -->]            |   its network namespace, made meanwhile
 *        |  [<-- WANT_SOURCE(step, fd)]  |   answered by PROCEED(fd)
 *        |  [<-- HAND_OVER(which, fd)]   |   a mount for the hold on an engine's layer
 *        |  [<-- TERMINAL(fd, name)]     |
 *        |  <-- MOUNTED(waits)           |   if it waits: PROCEED(pid), after the runtime's hooks
 *        |  [<-- NETWORK(fd)]            |
 *        |  <-- ROOT([fd])               |   its mounts are final
 *        |  [<-- AGENT_LISTENER(fd), DENIAL_LISTENER(fd)]
 *        |  <-- READY                    |   confined, and one step from exec
 *        |  PROCEED(pid) -->             |   it is recorded; without this it exits
 *        |  <-- end of file, or STARTED  |   STARTED and ENDED(status) come from a reaper
 *
 * At any point the child may send LOG or, as its last word, FAILED(errno, text). phases.c has the
 * order that the runtime insists on.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum message_type {
	MESSAGE_CLOSED, /* never sent: the other end has gone */
	MESSAGE_PROCEED,
	MESSAGE_SPAWNED,
	MESSAGE_BORN,
	MESSAGE_WANT_SOURCE,
	MESSAGE_MOUNTED,
	MESSAGE_TERMINAL,
	MESSAGE_ROOT,
	MESSAGE_AGENT_LISTENER,
	MESSAGE_DENIAL_LISTENER,
	MESSAGE_READY,
	MESSAGE_STARTED,
	MESSAGE_ENDED,
	MESSAGE_LOG,
	MESSAGE_NOTE,
	MESSAGE_FAILED,
	MESSAGE_HAND_OVER,
	MESSAGE_NETWORK,
	MESSAGE_TYPES,
};

struct message {
	uint32_t type;
	int32_t value;
	char text[sizeof(((struct error *)0)->text)];
};

/*
 * `text` may be NULL, and `fd` -1. Without a descriptor this needs only write(), which any seccomp
 * filter allows, and works on a FIFO as well.
 */
int channel_send(int channel, enum message_type type, int value, const char *text, int fd,
		 struct error *err);

/*
 * Returns the message's type. FAILED is turned into the error. With `fd` NULL this needs only
 * read(); else *fd is the descriptor that came with it, or -1.
 */
int channel_receive(int channel, struct message *message, int *fd, struct error *err);

/* Checks the `size` bytes that were received into `message`, and returns as channel_receive(). */
int message_check(struct message *message, size_t size, struct error *err);
