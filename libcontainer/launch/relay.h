/* Copies bytes between our standard descriptors and a container's pipes or terminal. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

/* One direction. It owns `from` and `to`, except those below 3. */
struct relay {
	int from, to;	     /* `from` is -1 once the relay has ended */
	bool waits_for_room; /* a full disk does not end it */
	size_t start, end;
	char buffer[16384];
};

/*
 * Puts a pipe between our descriptor `fd` and a process, whose end of it goes into stdio[fd]. Call
 * it in the order of the descriptors. Fails with -1 and errno.
 */
int relay_through_pipe(struct relay *relay, int fd, int stdio[3]);

/* Once the process has them: closes those ends, and makes `stdio` our own three again. */
void relay_close_far_ends(int stdio[3]);

/* What to wait for before relay_step(). */
struct pollfd relay_wants(const struct relay *relay);

/* Reads or writes once. Returns whether anything moved. */
bool relay_step(struct relay *relay);

/* Passes on what the container has written and we have not, without waiting for more. */
void relay_drain(struct relay *relay);

void relay_close(struct relay *relay);
