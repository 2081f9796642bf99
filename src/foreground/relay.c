#include "foreground/relay.h"

#include <errno.h>
#include <unistd.h>

#include "base/fd.h"

/* More than a pipe holds, but an end: a process that outlives the workload may write for ever. */
enum { MOST_DRAINED_READS = 1024 };

void relay_close(struct relay *relay)
{
	if (relay->from > STDERR_FILENO)
		close(relay->from);
	if (relay->to > STDERR_FILENO)
		close(relay->to);
	relay->from = relay->to = -1;
	relay->start = relay->end = 0;
}

struct pollfd relay_wants(const struct relay *relay)
{
	if (relay->start < relay->end)
		return (struct pollfd){.fd = relay->to, .events = POLLOUT};
	return (struct pollfd){.fd = relay->from, .events = POLLIN};
}

bool relay_step(struct relay *relay)
{
	bool writing = relay->start < relay->end;
	ssize_t moved =
		writing ? write(relay->to, relay->buffer + relay->start, relay->end - relay->start)
			: read(relay->from, relay->buffer, sizeof(relay->buffer));

	if (moved > 0 && writing) {
		relay->start += (size_t)moved;
	} else if (moved > 0) {
		relay->start = 0;
		relay->end = (size_t)moved;
	} else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
		relay_close(relay);
	}
	return moved > 0;
}

void relay_drain(struct relay *relay)
{
	for (int reads = 0; relay->from >= 0 && reads < MOST_DRAINED_READS; reads++) {
		if (fd_write_all(relay->to, relay->buffer + relay->start,
				 relay->end - relay->start) < 0)
			break;
		relay->start = relay->end;
		if (!relay_step(relay))
			break;
	}
}
