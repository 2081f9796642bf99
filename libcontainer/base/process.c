#include "base/process.h"

#include <signal.h>
#include <stdio.h>
#include <strings.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/number.h"
#include "base/text.h"

int process_start_time(pid_t pid, uint64_t *start_time, struct error *err)
{
	enum { FIELDS_AFTER_NAME = 20 };
	AUTO_CLOSE int fd = -1;
	char line[1024];
	char path[32];
	ssize_t length;
	char *field;

	(void)snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	length = fd < 0 ? -1 : read(fd, line, sizeof(line) - 1);
	if (length < 0)
		return fail_errno(err, "read %s", path);
	line[length] = '\0';

	/* The process chooses its name, so count from the last parenthesis. */
	field = strrchr(line, ')');
	for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
		field = strchr(field + 1, ' ');
	if (field)
		*strchrnul(++field, ' ') = '\0';
	if (!field || !parse_u64(field, start_time))
		return fail(err, "%s has no start time", path);
	return 0;
}

int process_open(pid_t pid, uint64_t start_time, struct error *err)
{
	AUTO_CLOSE int pidfd = pidfd_open(pid, 0);
	uint64_t actual = 0;
	int known;
	int ended;

	/* EINVAL and ENOENT: the number now belongs to a thread. */
	if (pidfd < 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT)
		return fail_errno(err, "open process %d", pid);

	/* The time is the pidfd's own only if the process still lives after it is read. */
	known = pidfd < 0 ? -1 : process_start_time(pid, &actual, err);
	ended = pidfd < 0 ? 1 : process_await_end(pidfd, 0);
	if (ended < 0)
		return fail_errno(err, "poll process %d", pid);
	if (!ended && known < 0)
		return -1;
	if (ended || actual != start_time)
		return fail_code(err, ESRCH, "no such process");
	return fd_take(&pidfd);
}

int process_await_end(int pidfd, uint64_t deadline)
{
	return poll_until(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, deadline);
}

int process_reap(pid_t pid)
{
	int status;

	return TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) < 0 ? -1 : status;
}

int process_exit_code(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int process_reset_signals(struct error *err)
{
	/* Raw calls, since libc hides two signals that a caller can still have ignored. */
	static const uint64_t zeroes[8];
	const size_t set_size = (_NSIG - 1) / 8;

	for (int number = 1; number < _NSIG; number++)
		if (number != SIGKILL && number != SIGSTOP &&
		    syscall(SYS_rt_sigaction, number, zeroes, NULL, set_size) < 0)
			return fail_errno(err, "reset signal %d", number);
	if (syscall(SYS_rt_sigprocmask, SIG_SETMASK, zeroes, NULL, set_size) < 0)
		return fail_errno(err, "unblock signals");
	return 0;
}

/* "RTMIN", "RTMIN+3", "RTMAX-1". */
static int realtime_signal_from_name(const char *name)
{
	bool from_min = strncasecmp(name, "RTMIN", 5) == 0;
	uint32_t offset = 0;

	if (!from_min && strncasecmp(name, "RTMAX", 5) != 0)
		return -1;
	if (name[5] && (name[5] != (from_min ? '+' : '-') || !parse_u32(name + 6, &offset)))
		return -1;
	if (offset > (uint32_t)(SIGRTMAX - SIGRTMIN))
		return -1;
	return from_min ? SIGRTMIN + (int)offset : SIGRTMAX - (int)offset;
}

int signal_from_name(const char *name)
{
	uint32_t number;

	if (parse_u32(name, &number))
		return number < _NSIG ? (int)number : -1;
	if (strncasecmp(name, "SIG", 3) == 0)
		name += 3;
	if (strcasecmp(name, "IO") == 0)
		return SIGIO;
	for (int candidate = 1; candidate < _NSIG; candidate++) {
		const char *known = sigabbrev_np(candidate);

		if (known && strcasecmp(known, name) == 0)
			return candidate;
	}
	return realtime_signal_from_name(name);
}
