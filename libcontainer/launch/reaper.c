#include "launch/reaper.h"

#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/number.h"
#include "base/process.h"
#include "launch/channel.h"

static _Noreturn void reap_until_end(int channel, pid_t program, const sigset_t *all)
{
	struct error ignored;

	fd_close_others(0, &channel, 1);
	channel_send(channel, MESSAGE_STARTED, 0, NULL, -1, &ignored);
	for (;;) {
		int number = sigwaitinfo(all, NULL);
		pid_t ended;
		int status;

		if (number > 0 && number != SIGCHLD)
			kill(program, number);
		while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
			if (ended == program) {
				channel_send(channel, MESSAGE_ENDED, status, NULL, -1, &ignored);
				_exit(process_exit_code(status));
			}
		}
	}
}

/* The program could read the caller's command line, with the host's paths, in /proc/1/cmdline. */
static void wipe_command_line(void)
{
	static const char name[] = "redoubt-init";
	char *start = program_invocation_name;
	size_t size =
		getauxval(AT_EXECFN) - (uintptr_t)start; /* up to the end of the environment */

	if (size > 64 * MIB)
		return;
	memset(start, 0, size);
	if (size >= sizeof(name))
		memcpy(start, name, sizeof(name));
}

int reaper_fork(int channel, bool has_terminal, struct error *err)
{
	sigset_t all;
	pid_t program;

	wipe_command_line();
	sigfillset(&all);
	if (sigprocmask(SIG_BLOCK, &all, NULL) < 0 || (program = fork()) < 0)
		return fail_errno(err, "fork the program");
	if (program > 0)
		reap_until_end(channel, program, &all);

	/* Or a signal to its own group would come back through the reaper a second time. */
	if (!has_terminal)
		setpgid(0, 0);
	return sigprocmask(SIG_UNBLOCK, &all, NULL) < 0 ? fail_errno(err, "unblock signals") : 0;
}
