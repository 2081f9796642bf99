#include "proxy/loopback.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/process.h"
#include "base/socket.h"
#include "proxy/environment.h"
#include "proxy/tcp.h"

/* A server whose backlog is full drops the attempt, and the kernel tries again after seconds. */
#define CONNECT_PATIENCE (30 * NS_PER_SECOND)

int loopback_open_namespace(pid_t pid, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	int fd = open(arena_printf(&arena, "/proc/%d/ns/net", pid), O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno(err, "open the container's network namespace") : fd;
}

static bool may_enter_namespaces(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return capget(&header, sets) == 0 &&
	       sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

int loopback_gain_entry(int network, struct error *err)
{
	AUTO_CLOSE int owner = -1;

	if (may_enter_namespaces())
		return 0;
	owner = ioctl(network, NS_GET_USERNS);
	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0)
		return fail_errno(err, "join the container's user namespace");
	return 0;
}

/* A server that was told "localhost" may have taken either. */
int loopback_dial(uint16_t port, uint64_t deadline)
{
	static const struct address v4 = {{[10] = 0xff, 0xff, 127, 0, 0, 1}};
	static const struct address v6 = {{[15] = 1}};
	int fd = tcp_connect(&v4, port, deadline);

	if (fd >= 0 || errno != ECONNREFUSED)
		return fd;
	fd = tcp_connect(&v6, port, deadline);
	if (fd < 0 && errno != ETIMEDOUT)
		errno = ECONNREFUSED; /* also on a kernel without IPv6 */
	return fd;
}

static int enter_and_dial(int network, uint16_t port, struct error *err)
{
	int fd;

	if (loopback_gain_entry(network, err) < 0)
		return -1;
	if (setns(network, CLONE_NEWNET) < 0)
		return fail_errno(err, "join the container's network namespace");
	fd = loopback_dial(port, deadline_after(CONNECT_PATIENCE));
	return fd < 0 ? fail_errno(err, "connect to port %u", port) : fd;
}

/* In a child, since without root there is no way back out of the namespace. */
int loopback_connect(int network, uint16_t port, struct error *err)
{
	AUTO_CLOSE int ours = -1;
	AUTO_CLOSE int theirs = -1;
	struct error told = {0};
	int connected = -1;
	int ends[2];
	pid_t pid;

	if (port == PROXY_PORT)
		return fail_code(err, EPERM, "port %d is the proxy's", PROXY_PORT);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(err, "socketpair");
	ours = ends[0];
	theirs = ends[1];
	pid = fork();
	if (pid < 0)
		return fail_errno(err, "fork");
	if (pid == 0) {
		connected = enter_and_dial(network, port, &told);
		_exit(socket_send(theirs, &told, sizeof(told), connected) < 0);
	}
	fd_close(&theirs);
	if (socket_receive(ours, &told, sizeof(told), &connected) != sizeof(told))
		error_set(&told, ECHILD, "the process that connects to port %u has ended", port);
	process_reap(pid);
	return connected < 0 ? fail_code(err, told.code, "%s", told.text) : connected;
}
