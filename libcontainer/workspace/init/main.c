/*
 * A workspace's pid 1. It is a program of its own, so that it holds nothing of the process that
 * made the workspace. It is static, so that it runs in any image, and it skips the C library's
 * start-up, so that it is one page. It has no errno for that reason: a call that fails ends it.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

_Noreturn void init_main(void);

void init_main(void)
{
	/* As the kernel has it: the handler, and then zeroes. With this one it reaps the orphans.
	 */
	static const sighandler_t ignoring[8] = {SIG_IGN};

	syscall(SYS_prctl, PR_SET_DUMPABLE, 0, 0, 0, 0);
	syscall(SYS_rt_sigaction, SIGCHLD, ignoring, NULL, _NSIG / 8);
	for (;;)
		syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}
