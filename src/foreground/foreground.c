#include "foreground/foreground.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "foreground/notify.h"
#include "launch/streams.h"

enum { STREAMS = 3, SIGNALS = STREAMS, NOTIFY, ENDED, WATCHED };

void foreground_close(struct foreground *foreground)
{
	if (!foreground->relays)
		return;
	if (foreground->host_terminal >= 0)
		tcsetattr(foreground->host_terminal, TCSANOW, &foreground->saved_modes);
	relay_close_far_ends(foreground->stdio);
	for (int fd = 0; fd < STREAMS; fd++)
		relay_close(&foreground->relays[fd]);
	fd_close(&foreground->host_terminal);
	fd_close(&foreground->signals);
	fd_close(&foreground->notify);
	foreground->relays = NULL;
}

int foreground_prepare(struct arena *arena, struct foreground *foreground, bool has_terminal,
		       bool subreaper, struct workload_options *options, struct error *err)
{
	sigset_t all;

	*foreground = (struct foreground){
		.stdio = {0, 1, 2}, .signals = -1, .notify = -1, .host_terminal = -1};
	foreground->relays = arena_array(arena, STREAMS, sizeof(struct relay));
	for (int fd = 0; fd < STREAMS; fd++)
		foreground->relays[fd].from = foreground->relays[fd].to = -1;

	/* SIGPIPE is about our own writes. */
	sigfillset(&all);
	sigdelset(&all, SIGPIPE);
	if (sigprocmask(SIG_BLOCK, &all, NULL) < 0 ||
	    (foreground->signals = signalfd(-1, &all, SFD_CLOEXEC)) < 0)
		return fail_errno(err, "catch signals");
	if (subreaper && prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return fail_errno(err, "become a subreaper");
	for (int fd = 0; !has_terminal && fd < STREAMS; fd++) {
		if (stdio_is_passable(fd))
			continue;
		if (relay_through_pipe(&foreground->relays[fd], fd, foreground->stdio) < 0)
			return fail_errno(err, "make a pipe");
		options->stdio = foreground->stdio;
	}
	return 0;
}

static void copy_window_size(const struct foreground *foreground)
{
	struct winsize size;

	if (ioctl(foreground->host_terminal, TIOCGWINSZ, &size) == 0)
		ioctl(foreground->relays[STDOUT_FILENO].from, TIOCSWINSZ, &size);
}

static int open_host_terminal(void)
{
	for (int fd = STDERR_FILENO; fd >= 0; fd--)
		if (isatty(fd))
			return fcntl(fd, F_DUPFD_CLOEXEC, 3);
	return open("/dev/tty", O_RDWR | O_NOCTTY | O_CLOEXEC);
}

/* Keys go raw to the container's terminal. Ours still adds the carriage returns, if it shows any.
 */
static int connect_terminals(struct foreground *foreground, int master)
{
	AUTO_CLOSE int host = open_host_terminal();
	struct termios modes;

	if (fd_set_nonblocking(master) < 0 || tcgetattr(master, &modes) < 0)
		return -1;
	modes.c_oflag &= ~(tcflag_t)ONLCR;
	if (tcsetattr(master, TCSANOW, &modes) < 0)
		return -1;
	if (host < 0 || tcgetattr(host, &foreground->saved_modes) < 0)
		return 0;
	modes = foreground->saved_modes;
	cfmakeraw(&modes);
	modes.c_oflag = foreground->saved_modes.c_oflag;
	foreground->host_terminal = fd_take(&host);
	copy_window_size(foreground);
	return tcsetattr(foreground->host_terminal, TCSANOW, &modes);
}

int foreground_attach(struct foreground *foreground, struct workload *workload, struct error *err)
{
	struct relay *input = &foreground->relays[STDIN_FILENO];
	struct relay *output = &foreground->relays[STDOUT_FILENO];

	relay_close_far_ends(foreground->stdio);
	if (workload->terminal < 0)
		return 0;

	/* The workload keeps a master of its own, so that the end of a relay hangs nothing up. */
	input->from = STDIN_FILENO;
	input->to = fcntl(workload->terminal, F_DUPFD_CLOEXEC, 3);
	output->from = fcntl(workload->terminal, F_DUPFD_CLOEXEC, 3);
	output->to = STDOUT_FILENO;
	if (input->to < 0 || output->from < 0 || connect_terminals(foreground, output->from) < 0)
		return fail_errno(err, "connect the terminal");
	return 0;
}

static void take_signal(const struct foreground *foreground, const struct workload *workload)
{
	struct signalfd_siginfo signal;

	if (read(foreground->signals, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGCHLD)
		workload_reap_others(workload);
	else if (signal.ssi_signo == SIGWINCH && workload->terminal >= 0)
		copy_window_size(foreground);
	else
		pidfd_send_signal(workload->pidfd, (int)signal.ssi_signo, NULL, 0);
}

static void take_notification(struct foreground *foreground)
{
	struct error err;

	if (notify_pass_on(foreground->notify, getpid(), &err) < 0) {
		log_warning("%s", err.text);
		fd_close(&foreground->notify);
	}
}

int foreground_attend(struct foreground *foreground, const struct workload *workload,
		      struct error *err)
{
	struct pollfd watched[WATCHED] = {
		[SIGNALS] = {foreground->signals, POLLIN},
		[ENDED] = {workload->pidfd, POLLIN},
	};

	while (!watched[ENDED].revents) {
		for (int fd = 0; fd < STREAMS; fd++)
			watched[fd] = relay_wants(&foreground->relays[fd]);
		watched[NOTIFY] = (struct pollfd){foreground->notify, POLLIN};
		if (poll_until(watched, WATCHED, NO_DEADLINE) < 0)
			return fail_errno(err, "wait for the process");
		for (int fd = 0; fd < STREAMS; fd++)
			if (watched[fd].revents)
				relay_step(&foreground->relays[fd]);
		if (watched[SIGNALS].revents)
			take_signal(foreground, workload);
		if (watched[NOTIFY].revents)
			take_notification(foreground);
	}
	return 0;
}

void foreground_finish(struct foreground *foreground)
{
	relay_drain(&foreground->relays[STDOUT_FILENO]);
	relay_drain(&foreground->relays[STDERR_FILENO]);
}
