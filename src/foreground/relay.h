/* Copies bytes between our standard descriptors and a container's pipes or terminal. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

/* One direction. It owns `from` and `to`, except those below 3. */
struct relay {
	int from, to; /* `from` is -1 once the relay has ended */
	size_t start, end;
	char buffer[16384];
};

/* What to wait for before relay_step(). */
struct pollfd relay_wants(const struct relay *relay);

/* Reads or writes once. Returns whether anything moved. */
bool relay_step(struct relay *relay);

/* Passes on what the container has written and we have not, without waiting for more. */
void relay_drain(struct relay *relay);

void relay_close(struct relay *relay);
