/*
 * Usage: disturb REPORT N ACTION COMMAND...
 *
 * Runs COMMAND, counts the system calls that it and its children make, and acts before the Nth:
 *
 *     EIO, EPERM, ...   the call fails with that error
 *     kill              COMMAND gets SIGKILL, whichever process is making the call
 *     kill-caller       the process that is making the call gets SIGKILL
 *     swap              the files $SWAP_A and $SWAP_B change places
 *
 * Counting begins at the first sigaction(), which leaves out the dynamic loader, and a child is let
 * go when it runs another program. REPORT gets the count of calls and the name of the Nth, which is
 * missing if there were fewer. The exit status is COMMAND's, as a shell gives it.
 */
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OWN_FAILURE = 98, SYSCALL_STOP = SIGTRAP | 0x80 };

struct trial {
	pid_t command;
	const char *action;
	int error; /* 0 unless the action is one */
	long target, count;
	bool counting;
	char *name;    /* of the call that was disturbed */
	pid_t failing; /* is inside that call */
};

static int error_named(const char *name)
{
	for (int code = 1; code <= EHWPOISON; code++)
		if (strerrorname_np(code) && strcmp(strerrorname_np(code), name) == 0)
			return code;
	return 0;
}

/* The kernel never refuses these, and close() frees its descriptor whatever it returns. */
static bool can_fail(unsigned long long call)
{
	static const unsigned long long never[] = {
		SYS_exit,    SYS_exit_group, SYS_rt_sigreturn, SYS_brk,	   SYS_close,
		SYS_getpid,  SYS_gettid,     SYS_getppid,      SYS_getuid, SYS_getgid,
		SYS_geteuid, SYS_getegid,    SYS_umask,
	};

	for (size_t i = 0; i < sizeof(never) / sizeof(*never); i++)
		if (never[i] == call)
			return false;
	return true;
}

/* Before a call, has the kernel skip it. After it, with `error`, sets its result. */
static void spoil_call(pid_t pid, int error)
{
	struct user_regs_struct registers;
	struct iovec all = {&registers, sizeof(registers)};

	if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &all) < 0)
		return;
#if defined(__x86_64__)
	*(error ? &registers.rax : &registers.orig_rax) = error ? -error : -1;
#elif defined(__aarch64__)
	if (error)
		registers.regs[0] = -error;
	else
		ptrace(PTRACE_SETREGSET, pid, NT_ARM_SYSTEM_CALL, &(struct iovec){&(int){-1}, 4});
#else
	errx(OWN_FAILURE, "cannot make a call fail with %d on this architecture", error);
#endif
	ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &all);
}

static void act(struct trial *trial, pid_t caller)
{
	const char *a = getenv("SWAP_A");
	const char *b = getenv("SWAP_B");

	if (trial->error)
		spoil_call(trial->failing = caller, 0);
	else if (strcmp(trial->action, "kill") == 0)
		kill(trial->command, SIGKILL);
	else if (strcmp(trial->action, "kill-caller") == 0)
		kill(caller, SIGKILL);
	else if (strcmp(trial->action, "swap") != 0 || !a || !b)
		errx(OWN_FAILURE, "unknown or incomplete action: %s", trial->action);
	else if (renameat2(AT_FDCWD, a, AT_FDCWD, b, RENAME_EXCHANGE) < 0)
		err(OWN_FAILURE, "swap %s and %s", a, b);
}

static void on_call(struct trial *trial, pid_t pid)
{
	struct __ptrace_syscall_info call;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(call), &call) < 0)
		return;
	if (call.op == PTRACE_SYSCALL_INFO_EXIT && pid == trial->failing) {
		spoil_call(pid, trial->error);
		trial->failing = 0;
	}
	if (call.op != PTRACE_SYSCALL_INFO_ENTRY)
		return;
	trial->counting |= call.entry.nr == SYS_rt_sigaction;
	if (!trial->counting || (trial->error && !can_fail(call.entry.nr)) ||
	    ++trial->count != trial->target)
		return;
	trial->name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, (int)call.entry.nr);
	if (!trial->name)
		trial->name = strdup("unnamed");
	act(trial, pid);
}

/* Returns the command's wait status. What is still traced then goes on when this process exits. */
static int follow(struct trial *trial)
{
	for (;;) {
		int status;
		pid_t pid = waitpid(-1, &status, __WALL);
		long signal = 0;
		bool execs;

		if (pid < 0)
			err(OWN_FAILURE, "wait");
		if (!WIFSTOPPED(status) && pid == trial->command)
			return status;
		if (!WIFSTOPPED(status))
			continue;
		execs = status >> 16 == PTRACE_EVENT_EXEC;
		if (execs && pid == trial->command)
			trial->counting = false;
		if (WSTOPSIG(status) == SYSCALL_STOP)
			on_call(trial, pid);
		else if (status >> 16 == 0)
			signal = WSTOPSIG(status);

		if ((execs && pid != trial->command) || (trial->name && pid != trial->failing))
			ptrace(PTRACE_DETACH, pid, 0, signal);
		else
			ptrace(PTRACE_SYSCALL, pid, 0, signal);
	}
}

static pid_t start_traced(char **command)
{
	const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
			     PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC;
	int traced[2];
	char nothing;
	pid_t pid;

	if (pipe2(traced, O_CLOEXEC) < 0 || (pid = fork()) < 0)
		err(OWN_FAILURE, "fork");
	if (pid == 0) {
		close(traced[1]);
		if (read(traced[0], &nothing, 1) == 0)
			execvp(command[0], command);
		err(OWN_FAILURE, "%s", command[0]);
	}
	if (ptrace(PTRACE_SEIZE, pid, 0, options) < 0)
		err(OWN_FAILURE, "trace");
	close(traced[1]);
	return pid;
}

int main(int argc, char **argv)
{
	struct trial trial = {0};
	FILE *report;
	int status;

	if (argc < 5)
		errx(OWN_FAILURE, "usage: disturb REPORT N ACTION COMMAND...");
	trial.target = strtol(argv[2], NULL, 10);
	trial.action = argv[3];
	trial.error = error_named(trial.action);
	trial.command = start_traced(argv + 4);
	status = follow(&trial);

	report = fopen(argv[1], "we");
	if (!report || fprintf(report, "%ld %s\n", trial.count, trial.name ? trial.name : "") < 0 ||
	    fclose(report) != 0)
		err(OWN_FAILURE, "%s", argv[1]);
	free(trial.name);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
