#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

void fd_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

int fd_write_all(int fd, const void *data, size_t size)
{
	const char *next = data;

	while (size) {
		ssize_t written = write(fd, next, size);

		if (written >= 0) {
			next += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1) < 0 &&
			    errno != EINTR)
				return -1;
		} else if (errno != EINTR) {
			return -1;
		}
	}
	return 0;
}

int fd_set_nonblocking(int fd)
{
	int flags = fcntl(fd, F_GETFL);

	return flags < 0 ? -1 : fcntl(fd, F_SETFL, flags | O_NONBLOCK);
}

bool fd_has_input(int fd)
{
	return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

int fd_close_others(int first, const int *keep, size_t keep_count)
{
	for (;;) {
		int next = INT_MAX;

		for (size_t i = 0; i < keep_count; i++)
			if (keep[i] >= first && keep[i] < next)
				next = keep[i];
		if (next > first && close_range((unsigned)first, (unsigned)next - 1, 0) < 0)
			return -1;
		if (next == INT_MAX)
			return 0;
		first = next + 1;
	}
}

int fd_fill_stdio(void)
{
	struct pollfd stdio[] = {{.fd = 0}, {.fd = 1}, {.fd = 2}};

	if (poll(stdio, 3, 0) < 0)
		return -1;
	for (int fd = 0; fd < 3; fd++)
		if ((stdio[fd].revents & POLLNVAL) && open("/dev/null", O_RDWR) != fd)
			return -1;
	return 0;
}
