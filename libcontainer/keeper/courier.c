#include "keeper/courier.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "keeper/aside.h"
#include "launch/relay.h"
#include "launch/streams.h"

#define SIGN_OF_LIFE "couriers.fifo" /* each of them holds it open for writing */
#define PATIENCE (5 * NS_PER_SECOND)
#define RETRY_GAP (100 * NS_PER_MS)

enum { STREAMS = 3 };

struct route {
	struct relay relays[STREAMS];
};

static void route_close(struct route *route)
{
	for (int fd = 0; fd < STREAMS; fd++)
		relay_close(&route->relays[fd]);
}

void courier_close(struct courier *courier)
{
	relay_close_far_ends(courier->stdio);
}

/* Reading ahead from anything but a regular file would take input that is not the container's. */
static bool needs_pipe(int fd, bool every_file)
{
	struct stat status;

	if (fstat(fd, &status) < 0 || stdio_is_passable(fd))
		return false;
	if (every_file && S_ISREG(status.st_mode))
		return true;
	if (fd == STDIN_FILENO)
		return S_ISREG(status.st_mode) && !(status.st_mode & S_IROTH);
	return !(status.st_mode & S_IWOTH);
}

/* With an offset of its own, so that the caller's next read misses nothing. */
static int reopen_input(struct relay *input)
{
	off_t offset = lseek(STDIN_FILENO, 0, SEEK_CUR);

	input->from = open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC);
	return offset < 0 || input->from < 0 || lseek(input->from, offset, SEEK_SET) < 0 ? -1 : 0;
}

/*
 * A descriptor that the relay closes at its end, which a FIFO's reader waits for. Where it can be
 * had, it is one that does not block, so that a reader that stalls holds up no other stream.
 */
static int reopen_output(struct relay *output, int fd)
{
	const char *path = fd == STDOUT_FILENO ? "/proc/self/fd/1" : "/proc/self/fd/2";
	struct stat status;

	if (output->to < 0) /* it goes with the other stream */
		return 0;
	output->to = fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode)
			     ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)
			     : -1;
	if (output->to < 0)
		output->to = fcntl(fd, F_DUPFD_CLOEXEC, STREAMS);
	return output->to;
}

static int lay_pipe(struct relay *relay, int fd, struct courier *courier)
{
	if (relay_through_pipe(relay, fd, courier->stdio) < 0)
		return -1;
	return fd == STDIN_FILENO ? reopen_input(relay) : reopen_output(relay, fd);
}

static int lay_pipes(struct route *route, const bool needed[STREAMS], struct courier *courier,
		     struct error *err)
{
	for (int fd = 0; fd < STREAMS; fd++)
		route->relays[fd] = (struct relay){.from = -1, .to = -1, .waits_for_room = true};
	for (int fd = 0; fd < STREAMS; fd++)
		if (needed[fd] && lay_pipe(&route->relays[fd], fd, courier) < 0)
			return fail_errno(err, "put a pipe before descriptor %d", fd);
	return 0;
}

/* Output waits for room on a full disk, for as long as the container exists. */
static void carry(struct route *route, int sign)
{
	for (;;) {
		struct pollfd events[STREAMS];
		struct stat status;
		bool active = false;
		bool moved = false;

		for (int fd = 0; fd < STREAMS; fd++) {
			events[fd] = relay_wants(&route->relays[fd]);
			active |= events[fd].fd >= 0;
		}
		if (!active || poll_until(events, STREAMS, NO_DEADLINE) < 0)
			return;
		for (int fd = 0; fd < STREAMS; fd++)
			if (events[fd].revents)
				moved |= relay_step(&route->relays[fd]) ||
					 route->relays[fd].from < 0 || errno == EAGAIN;
		if (!moved && (fstat(sign, &status) < 0 || !status.st_nlink ||
			       poll_until(NULL, 0, deadline_after(RETRY_GAP)) < 0))
			return;
	}
}

static _Noreturn void serve(struct route *route, int sign, int channel)
{
	int keep[2 + 2 * STREAMS] = {sign, channel};
	struct error ignored;

	for (int fd = 0; fd < STREAMS; fd++) {
		keep[2 + 2 * fd] = route->relays[fd].from;
		keep[3 + 2 * fd] = route->relays[fd].to;
	}
	if (aside_detach("redoubt-courier", keep, ARRAY_SIZE(keep), &ignored) < 0 ||
	    aside_limit_privilege(0, &ignored) < 0 ||
	    aside_limit_files(&(struct strings){0}, &ignored) < 0 || write(channel, "", 1) != 1)
		_exit(1);
	close(channel);
	carry(route, sign);
	_exit(0);
}

/* Not inlined, so that a start that needs no courier does not touch the stack for its buffers. */
__attribute__((noinline)) static int send_off(int dir, const struct cgroup *cgroup,
					      const bool needed[STREAMS], struct courier *courier,
					      struct error *err)
{
	__attribute__((cleanup(route_close))) struct route route;
	AUTO_CLOSE int channel = -1;
	AUTO_CLOSE int sign = -1;
	char ready;
	pid_t pid;

	if (lay_pipes(&route, needed, courier, err) < 0)
		return -1;
	if ((mkfifoat(dir, SIGN_OF_LIFE, 0600) < 0 && errno != EEXIST) ||
	    (sign = openat(dir, SIGN_OF_LIFE, O_RDWR | O_CLOEXEC)) < 0)
		return fail_errno(err, "make " SIGN_OF_LIFE);
	pid = aside_fork(cgroup, 0, &channel, err);
	if (pid == 0)
		serve(&route, sign, channel);
	if (pid > 0 && TEMP_FAILURE_RETRY(read(channel, &ready, 1)) != 1)
		return fail_code(err, ECHILD, "it ended before it was ready");
	return pid < 0 ? -1 : 0;
}

int courier_hire(int dir, const struct cgroup *cgroup, bool every_file, struct courier *courier,
		 struct error *err)
{
	bool needed[STREAMS];
	bool any = false;

	for (int fd = 0; fd < STREAMS; fd++)
		any |= needed[fd] = needs_pipe(fd, every_file);
	if (any && send_off(dir, cgroup, needed, courier, err) < 0)
		return fail_context(err, "start the process that copies its output");
	return any;
}

void courier_await_all(int dir)
{
	AUTO_CLOSE int sign = openat(dir, SIGN_OF_LIFE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char none;

	/* A FIFO that has no writer by now gives no hang-up, but an end of file. */
	if (sign >= 0 && read(sign, &none, 1) < 0)
		poll_until(&(struct pollfd){.fd = sign}, 1, deadline_after(PATIENCE));
}
