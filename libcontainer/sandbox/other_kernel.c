#include "sandbox/other_kernel.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "launch/backend.h"

bool other_kernel_covers(const struct container *container, int file)
{
	AUTO_FREE struct arena arena = {0};
	const char *path;

	if (container->summary.isolation == ISOLATION_HOST)
		return false;

	/* The link reads as it would in the container, whose root is that of its mount namespace.
	 */
	path = link_read(&arena, AT_FDCWD, arena_printf(&arena, "/proc/self/fd/%d", file));
	return !path || path_below(path, "/proc") || path_below(path, "/sys") ||
	       (path_below(path, "/dev") && !path_below(path, "/dev/shm"));
}

bool other_kernel_has_loopback(const struct container *container)
{
	const char *stack = container->summary.network_stack;

	return stack && !text_equal(stack, NETWORK_STACK_HOST);
}

/* Its stand-in ends as soon as it has connected. */
static int start_relay(struct container *container, uint16_t port, int end, struct error *err)
{
	struct process process;
	struct workload relay = WORKLOAD_NONE;
	const struct exec_request request = {
		.process = &process,
		.workload = {.stdio = (int[]){end, end, end}, .relayed_port = port},
		.ignore_paused = true,
	};
	int result;

	if (container_lock(container, err) < 0)
		return -1;
	if (container_exec_pattern(container, &process, err) < 0) {
		container_unlock(container);
		return -1;
	}
	process.cwd = "/";
	result = container_exec(container, &request, &relay, err) < 0
			 ? -1
			 : workload_release(&relay, err);
	workload_abort(&relay);
	return result;
}

int other_kernel_connect(struct container *container, uint16_t port, struct error *err)
{
	AUTO_CLOSE int ours = -1;
	AUTO_CLOSE int theirs = -1;
	int ends[2];

	if (!port)
		return fail_code(err, ECONNREFUSED, "nothing can listen on port 0");
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
		return fail_errno(err, "socketpair");
	ours = ends[0];
	theirs = ends[1];
	return start_relay(container, port, theirs, err) < 0 ? -1 : fd_take(&ours);
}
