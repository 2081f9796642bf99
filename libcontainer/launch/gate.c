#include "launch/gate.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "launch/channel.h"

#define GATE "exec.fifo"

int gate_make(int dir, struct error *err)
{
	int fd = mkfifoat(dir, GATE, 0600) < 0 ? -1 : openat(dir, GATE, O_RDWR | O_CLOEXEC);

	return fd < 0 ? fail_errno(err, "make " GATE) : fd;
}

static int open_for_writing(int dir)
{
	return openat(dir, GATE, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
}

int gate_is_closed(int dir, struct error *err)
{
	AUTO_CLOSE int fd = open_for_writing(dir);

	if (fd < 0 && errno != ENOENT && errno != ENXIO)
		return fail_errno(err, "open " GATE);
	return fd >= 0;
}

/* The FIFO's bytes last as long as we hold its writing end. */
static int read_last_word(int dir, struct error *err)
{
	AUTO_CLOSE int fd = openat(dir, GATE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct message message;

	if (fd < 0)
		return fail_errno(err, "open " GATE);
	if (channel_receive(fd, &message, NULL, err) < 0)
		return -1;
	return fail(err, "cannot start a container that has stopped");
}

int gate_open(int dir, struct error *err)
{
	AUTO_CLOSE int fd = open_for_writing(dir);
	struct pollfd reader_gone = {.fd = fd};
	int unread = 0;
	int result;

	if (fd < 0)
		return fail_errno(err, "open " GATE);
	if (channel_send(fd, MESSAGE_PROCEED, 0, NULL, -1, err) < 0)
		return -1;
	if (poll_until(&reader_gone, 1, NO_DEADLINE) < 0 || ioctl(fd, FIONREAD, &unread) < 0)
		return fail_errno(err, "wait for the container to start");
	result = unread ? read_last_word(dir, err) : 0;
	unlinkat(dir, GATE, 0);
	return result;
}
