#include "launch/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/log.h"

/* More than a pipe holds, but an end: a process that outlives the workload may write for ever. */
enum { MOST_DRAINED_READS = 1024 };

static bool errors_go_with_output(void)
{
	struct stat output;
	struct stat errors;

	return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
	       output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

int relay_through_pipe(struct relay *relay, int fd, int stdio[3])
{
	bool is_input = fd == STDIN_FILENO;
	int ends[2];

	/* One pipe for both keeps their order. */
	if (fd == STDERR_FILENO && errors_go_with_output()) {
		stdio[fd] = fcntl(stdio[STDOUT_FILENO], F_DUPFD_CLOEXEC, 3);
		return stdio[fd];
	}
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	stdio[fd] = ends[!is_input];
	relay->from = is_input ? fd : ends[0];
	relay->to = is_input ? ends[1] : fd;
	return fd_set_nonblocking(ends[is_input]);
}

void relay_close_far_ends(int stdio[3])
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (stdio[fd] > STDERR_FILENO)
			close(stdio[fd]);
		stdio[fd] = fd;
	}
}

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

/* A reader that has gone, or a terminal that has hung up, is an ordinary end. A full disk is not.
 */
static void warn_of_loss(const struct relay *relay, int failed)
{
	struct stat status;
	int code = errno;

	if (relay->to > STDERR_FILENO || code == EPIPE ||
	    (code == EIO && fstat(failed, &status) == 0 && S_ISCHR(status.st_mode)))
		return;
	log_warning("the rest of the container's output is lost: %s", errno_text(code));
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
	} else if (moved < 0 && relay->waits_for_room && (errno == ENOSPC || errno == EDQUOT)) {
		return false;
	} else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
		if (moved < 0)
			warn_of_loss(relay, writing ? relay->to : relay->from);
		relay_close(relay);
	}
	return moved > 0;
}

void relay_drain(struct relay *relay)
{
	for (int reads = 0; relay->from >= 0 && reads < MOST_DRAINED_READS; reads++) {
		if (fd_write_all(relay->to, relay->buffer + relay->start,
				 relay->end - relay->start) < 0) {
			warn_of_loss(relay, relay->to);
			break;
		}
		relay->start = relay->end;
		if (!relay_step(relay))
			break;
	}
}
