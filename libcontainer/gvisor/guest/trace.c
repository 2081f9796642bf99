#include "gvisor/guest/trace.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "gvisor/guest/calls.h"
#include "gvisor/guest/limits.h"

/* A task that waited in a refused call would make it if its tracer died, so it dies too. */
long trace_begin(long pid)
{
	return CALL(SYS_ptrace, PTRACE_SEIZE, pid, 0,
		    PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
			    PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
}

void trace_count_tasks(int channel)
{
	static long peak;
	long now = limits_current_tasks();

	if (now <= peak)
		return;
	peak = now;
	report(channel, (struct guest_report){REPORT_TASKS, 0, (int32_t)peak,
					      (uint64_t)limits_most_tasks()});
}

/* The call runs unless its number is taken away. So a task that cannot be changed is killed. */
static void refuse_call(long pid, int channel)
{
#if defined(__x86_64__)
	static struct user_regs_struct registers;
	unsigned long error = 0;

	if (CALL(SYS_ptrace, PTRACE_GETEVENTMSG, pid, 0, &error) == 0 &&
	    CALL(SYS_ptrace, PTRACE_GETREGS, pid, 0, &registers) == 0) {
		report(channel,
		       (struct guest_report){REPORT_DENIED, 0, (int32_t)error, registers.orig_rax});
		registers.orig_rax = -1;
		registers.rax = -error;
		if (CALL(SYS_ptrace, PTRACE_SETREGS, pid, 0, &registers) == 0)
			return;
	}
#endif
	(void)channel;
	CALL(SYS_kill, pid, SIGKILL);
}

void trace_resume(long pid, int status, int channel)
{
	const int event = status >> 16, signal = WSTOPSIG(status);
	bool is_stopped_by_signal = event == PTRACE_EVENT_STOP && signal != SIGTRAP;

	if (event == PTRACE_EVENT_SECCOMP)
		refuse_call(pid, channel);
	else if (event && event != PTRACE_EVENT_STOP)
		trace_count_tasks(channel);
	CALL(SYS_ptrace, is_stopped_by_signal ? PTRACE_LISTEN : PTRACE_CONT, pid, 0,
	     event ? 0 : signal);
}
