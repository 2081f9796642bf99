#include "foreground/notify.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/socket.h"

#define SOCKET_FILE "notify/notify.sock"

bool notify_is_wanted(void)
{
	const char *path = getenv("NOTIFY_SOCKET");

	return path && *path;
}

int notify_listen(const struct container *container, int *fd, struct error *err)
{
	const char *path;

	if (!notify_is_wanted() || faccessat(container->dir, "notify", F_OK, 0) < 0)
		return 0;
	path = arena_printf(container->runtime->arena, "%s/" SOCKET_FILE,
			    container_path(container));
	unlinkat(container->dir, SOCKET_FILE, 0);
	*fd = socket_bind(path, SOCK_DGRAM, err);
	if (*fd >= 0 && fchmodat(container->dir, SOCKET_FILE, 0777, 0) < 0)
		return fail_errno(err, "chmod %s", path);
	return *fd < 0 ? -1 : 0;
}

/* The manager tells who sent a message by a pid that must still live; the barrier waits for it. */
static int tell_manager(struct arena *arena, const char *ready, pid_t main_pid, struct error *err)
{
	const char *const lines[] = {arena_printf(arena, "%s\n", ready),
				     arena_printf(arena, "MAINPID=%d\n", main_pid), "BARRIER=1"};
	const char *path = getenv("NOTIFY_SOCKET");
	AUTO_CLOSE int manager =
		path ? socket_connect(path, SOCK_DGRAM, err) : fail(err, "no NOTIFY_SOCKET");
	int barrier[2];
	int result = 0;

	if (manager < 0)
		return -1;
	if (pipe2(barrier, O_CLOEXEC) < 0)
		return fail_errno(err, "make a pipe");
	for (size_t i = 0; i < ARRAY_SIZE(lines) && result == 0; i++)
		if (socket_send(manager, lines[i], strlen(lines[i]), i == 2 ? barrier[1] : -1) < 0)
			result = fail_errno(err, "send to NOTIFY_SOCKET");
	fd_close(&barrier[1]);
	poll_until(&(struct pollfd){.fd = barrier[0]}, 1, deadline_after(30 * NS_PER_SECOND));
	fd_close(&barrier[0]);
	return result;
}

int notify_pass_on(int fd, pid_t main_pid, struct error *err)
{
	AUTO_FREE struct arena arena = {0};
	char message[4096] = "";
	struct strings lines;

	if (recv(fd, message, sizeof(message) - 1, MSG_DONTWAIT) < 0)
		return errno == EAGAIN ? 0 : fail_errno(err, "read the container's notification");
	lines = text_lines(&arena, message);
	FOR_EACH(line, &lines)
		if (text_after(*line, "READY="))
			return tell_manager(&arena, *line, main_pid, err) < 0 ? -1 : 1;
	return 0;
}

int notify_await(int fd, const struct container *container, struct error *err)
{
	struct pollfd watched[] = {{fd, POLLIN}, {container->init.pidfd, POLLIN}};
	int ready = 0;

	while (fd >= 0 && ready == 0) {
		if (poll_until(watched, ARRAY_SIZE(watched), NO_DEADLINE) < 0)
			return fail_errno(err, "wait for the container's notification");
		if (!watched[0].revents)
			break;
		ready = notify_pass_on(fd, container->summary.pid, err);
	}
	return ready < 0 ? -1 : 0;
}
