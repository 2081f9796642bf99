#include "gvisor/guest/supervise.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "gvisor/guest/calls.h"
#include "gvisor/guest/trace.h"

struct supervisor {
	const struct workload_order *order;
	int channel;
	int failures; /* from the program until its exec; then -1 */
	long program; /* 0 once it has ended */
};

static long require(const struct supervisor *self, long result)
{
	if (result >= 0)
		return result;
	report(self->channel,
	       (struct guest_report){REPORT_FAILED, 0, (int32_t)-result, GUEST_STEP_SUPERVISE});
	leave(1);
}

static void block_signals(uint64_t set)
{
	CALL(SYS_rt_sigprocmask, SIG_SETMASK, &set, NULL, sizeof(set));
}

/* The child waits for a byte, so that it is traced before its filter asks for a tracer. */
static void start_program(struct supervisor *self)
{
	const uint32_t flags = self->order->head.flags;
	int pair[2] = {-1, -1};
	char go = 0;

	require(self, CALL(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair));
	self->program = require(self, CALL(SYS_clone, SIGCHLD));
	if (!self->program) {
		CALL(SYS_close, pair[0]);
		if (CALL(SYS_read, pair[1], &go, 1) != 1)
			leave(1);
		if (flags & ORDER_OWN_GROUP)
			CALL(SYS_setpgid, 0, 0);
		block_signals(0);
		become_workload(self->order, pair[1]);
	}
	CALL(SYS_close, pair[1]);
	for (int fd = 0; fd < self->channel; fd++)
		if (self->order->offsets[fd] < 0)
			CALL(SYS_close, fd);
	if (flags & ORDER_TRACE)
		require(self, trace_begin(self->program));
	CALL(SYS_write, pair[0], &go, 1);
	self->failures = pair[0];
}

static void report_start(struct supervisor *self)
{
	struct guest_report outcome = {REPORT_STARTED, 0, (int32_t)self->program};

	if (self->failures < 0)
		return;
	CALL(SYS_read, self->failures, &outcome, sizeof(outcome));
	report(self->channel, outcome);
	CALL(SYS_close, self->failures);
	self->failures = -1;
}

static bool has_children(void)
{
	static siginfo_t child;

	return CALL(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != -ECHILD;
}

static void report_offsets(const struct supervisor *self)
{
	for (int fd = 0; fd < self->channel; fd++) {
		long offset;

		if (self->order->offsets[fd] < 0)
			continue;
		offset = CALL(SYS_lseek, fd, 0, SEEK_CUR);
		if (offset >= 0 && offset != self->order->offsets[fd])
			report(self->channel,
			       (struct guest_report){REPORT_OFFSET, 0, fd, (uint64_t)offset});
		CALL(SYS_close, fd);
	}
}

static void report_end(struct supervisor *self, int status)
{
	static struct rusage used;
	bool stays = (self->order->head.flags & ORDER_OWN_DESCENDANTS) && has_children();

	report_start(self);
	report_offsets(self);
	trace_count_tasks(self->channel);
	CALL(SYS_getrusage, RUSAGE_CHILDREN, &used);
	report(self->channel,
	       (struct guest_report){REPORT_ENDED, !stays, status, (uint64_t)used.ru_maxrss});
	if (!stays)
		leave(0);
	self->program = 0;
}

static void reap(struct supervisor *self)
{
	int status = 0;
	long pid;

	while ((pid = CALL(SYS_wait4, -1, &status, WNOHANG | __WALL)) > 0) {
		if (WIFSTOPPED(status))
			trace_resume(pid, status, self->channel);
		else if (pid == self->program)
			report_end(self, status);
	}
	if (pid == -ECHILD)
		leave(0);
}

static void kill_children(void)
{
	static char list[1 << 16];
	long fd = CALL(SYS_openat, AT_FDCWD, "/proc/thread-self/children", O_RDONLY);
	long length = CALL(SYS_read, fd, list, sizeof(list) - 1);

	CALL(SYS_close, fd);

	/* The last number of a full list may be cut short. */
	while (length == sizeof(list) - 1 && list[length - 1] != ' ')
		list[--length] = 0;
	list[length < 0 ? 0 : length] = 0;
	for (const char *next = list; *next; next += *next != 0) {
		long pid = take_number(&next);

		if (pid > 1)
			CALL(SYS_kill, pid, SIGKILL);
	}
}

/* The children of each one that dies become ours. */
static _Noreturn void end_workload(const struct supervisor *self)
{
	if (self->program)
		CALL(SYS_kill, self->program, SIGKILL);
	if (!(self->order->head.flags & ORDER_OWN_DESCENDANTS)) {
		CALL(SYS_wait4, self->program, NULL, __WALL);
		leave(0);
	}
	for (;;) {
		kill_children();
		if (CALL(SYS_wait4, -1, NULL, __WALL) == -ECHILD)
			leave(0);
		while (CALL(SYS_wait4, -1, NULL, WNOHANG | __WALL) > 0)
			;
	}
}

void supervise(const struct workload_order *order, int channel)
{
	const uint64_t child_signal = (uint64_t)1 << (SIGCHLD - 1);
	struct supervisor self = {order, channel};
	static struct signalfd_siginfo caught;
	int children;

	block_signals(UINT64_MAX);
	CALL(SYS_prctl, PR_SET_DUMPABLE, 0);
	if (order->head.flags & ORDER_OWN_DESCENDANTS)
		require(&self, CALL(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1));
	children = (int)require(&self, CALL(SYS_signalfd4, -1, &child_signal, sizeof(child_signal),
					    SFD_CLOEXEC | SFD_NONBLOCK));
	start_program(&self);
	for (;;) {
		struct pollfd events[] = {
			{channel, POLLIN}, {self.failures, POLLIN}, {children, POLLIN}};

		CALL(SYS_ppoll, events, 3);
		if (events[0].revents)
			end_workload(&self);
		if (events[1].revents)
			report_start(&self);
		CALL(SYS_read, children, &caught, sizeof(caught));
		reap(&self);
	}
}
