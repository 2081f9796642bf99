#include "gvisor/guest/relay.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "gvisor/guest/calls.h"
#include "gvisor/guest/limits.h"

static long dial(const void *address, size_t size)
{
	static const struct timeval patience = {1};
	long fd = CALL(SYS_socket, ((const struct sockaddr *)address)->sa_family, SOCK_STREAM);
	long result;

	if (fd < 0)
		return fd;
	CALL(SYS_setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	result = CALL(SYS_connect, fd, address, size);
	if (result == 0)
		return fd;
	CALL(SYS_close, fd);
	return result == -EINPROGRESS || result == -EAGAIN ? -ETIMEDOUT : result;
}

/* The sentry starts a relay whatever the limit on tasks is, so each must keep to it by itself. */
long relay_dial(uint16_t port)
{
	static struct sockaddr_in v4 = {AF_INET};
	static struct sockaddr_in6 v6 = {AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
	const long most = limits_most_tasks();
	long fd;

	if (most && limits_current_tasks() > most)
		return -EAGAIN;
	v4.sin_addr.s_addr = __builtin_bswap32(INADDR_LOOPBACK);
	v4.sin_port = v6.sin6_port = __builtin_bswap16(port);
	fd = dial(&v4, sizeof(v4));
	if (fd != -ECONNREFUSED)
		return fd;
	fd = dial(&v6, sizeof(v6));
	return fd < 0 && fd != -ETIMEDOUT ? -ECONNREFUSED : fd;
}

struct way {
	int from, to;
	bool has_ended;
	long sent, held;
	char bytes[1 << 16];
};

static struct pollfd awaited(const struct way *way)
{
	if (way->has_ended)
		return (struct pollfd){-1};
	return way->held ? (struct pollfd){way->to, POLLOUT} : (struct pollfd){way->from, POLLIN};
}

static void advance(struct way *way)
{
	long count = way->held ? CALL(SYS_sendto, way->to, way->bytes + way->sent,
				      way->held - way->sent, MSG_DONTWAIT | MSG_NOSIGNAL)
			       : CALL(SYS_recvfrom, way->from, way->bytes, sizeof(way->bytes),
				      MSG_DONTWAIT);

	if (count == -EAGAIN || count == -EINTR)
		return;
	if (count <= 0) {
		CALL(SYS_shutdown, way->held ? way->from : way->to, way->held ? SHUT_RD : SHUT_WR);
		way->has_ended = true;
	} else if (!way->held) {
		way->held = count;
	} else if ((way->sent += count) == way->held) {
		way->sent = way->held = 0;
	}
}

void relay_bytes(int one, int other)
{
	static struct way ways[2];

	ways[0].from = ways[1].to = one;
	ways[0].to = ways[1].from = other;
	while (!ways[0].has_ended || !ways[1].has_ended) {
		struct pollfd events[] = {
			awaited(&ways[0]), awaited(&ways[1]), {ways[0].has_ended ? one : -1}};

		CALL(SYS_ppoll, events, 3);
		if (events[2].revents & POLLHUP)
			break;
		for (int i = 0; i < 2; i++)
			if (events[i].revents)
				advance(&ways[i]);
	}
	leave(0);
}
