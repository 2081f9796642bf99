#include "proxy/tcp.h"

#include <netinet/tcp.h>

#include "base/clock.h"
#include "base/fd.h"

/* The kernel doubles both. */
#define RECEIVE_BUFFER_BYTES (128 * 1024)
#define SEND_BUFFER_BYTES (64 * 1024)

#define SECONDS_BEFORE_PROBE 60
#define SECONDS_BETWEEN_PROBES 10

static int set_option(int socket, int level, int name, int value)
{
	return setsockopt(socket, level, name, &value, sizeof(value));
}

static int open_stream(int family)
{
	return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int tcp_listen(uint16_t *port, int backlog)
{
	union socket_address local = {.v4 = {.sin_family = AF_INET,
					     .sin_port = htons(*port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
	socklen_t size = sizeof(local.v4);
	AUTO_CLOSE int fd = open_stream(AF_INET);

	if (fd < 0 || set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) < 0 ||
	    bind(fd, &local.any, size) < 0 || listen(fd, backlog) < 0 ||
	    getsockname(fd, &local.any, &size) < 0)
		return -1;
	*port = ntohs(local.v4.sin_port);
	return fd_take(&fd);
}

int tcp_connect(const struct address *address, uint16_t port, uint64_t deadline)
{
	union socket_address remote;
	const socklen_t size = address_to_socket(address, port, &remote);
	AUTO_CLOSE int fd = open_stream(remote.any.sa_family);
	int code = ETIMEDOUT;
	int ready;

	if (fd < 0 || (connect(fd, &remote.any, size) < 0 && errno != EINPROGRESS))
		return -1;
	ready = poll_until(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, deadline);
	if (ready < 0 ||
	    (ready && getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof(code)}) < 0))
		return -1;
	errno = code;
	return code ? -1 : fd_take(&fd);
}

void tcp_keep_lively(int socket)
{
	set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, SECONDS_BEFORE_PROBE);
	set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, SECONDS_BETWEEN_PROBES);
	set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

void tcp_cap_buffers(int socket)
{
	set_option(socket, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER_BYTES);
	set_option(socket, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER_BYTES);
}

void tcp_abort_on_close(int socket)
{
	setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
		   sizeof(struct linger));
}

ssize_t tcp_receive(int socket, struct text *bytes, size_t limit)
{
	ssize_t got;

	if (bytes->length >= limit) {
		errno = EMSGSIZE;
		return -1;
	}
	got = recv(socket, text_reserve(bytes, limit - bytes->length), limit - bytes->length, 0);
	if (got > 0)
		bytes->length += (size_t)got;
	bytes->data[bytes->length] = '\0';
	return got;
}
