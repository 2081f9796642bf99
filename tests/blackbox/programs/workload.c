/* Workloads that show, from inside a container, what the runtime applied. */
#include "probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/keyctl.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TERM_STATUS = 42, SYSCALL_ARGS = 6 };

int command_idle(char **args)
{
	sigset_t all;

	(void)args;
	sigfillset(&all);
	must(sigprocmask(SIG_BLOCK, &all, NULL), "sigprocmask");
	puts("ready");
	for (;;) {
		int signal = sigwaitinfo(&all, NULL);
		if (signal == SIGCHLD) {
			while (waitpid(-1, NULL, WNOHANG) > 0)
				continue;
		} else if (signal > 0) {
			const char *name = sigabbrev_np(signal);
			printf("got %s\n", name ? name : "RT");
		}
		if (signal == SIGTERM)
			return TERM_STATUS;
	}
}

/* munlockall succeeds whatever its arguments are, so any other result is a filter's. */
static long syscall_number(const char *name)
{
	static const struct {
		const char *name;
		long number;
	} known[] = {
		{"munlockall", SYS_munlockall},	  {"getsid", SYS_getsid},
		{"setuid", SYS_setuid},		  {"socket", SYS_socket},
		{"ptrace", SYS_ptrace},		  {"personality", SYS_personality},
		{"unshare", SYS_unshare},	  {"seccomp", SYS_seccomp},
		{"sethostname", SYS_sethostname}, {"io_uring_setup", SYS_io_uring_setup},
	};

	for (size_t i = 0; i < sizeof(known) / sizeof(known[0]); i++)
		if (strcmp(name, known[i].name) == 0)
			return known[i].number;
	return (long)number(name);
}

static int make_call(char *call)
{
	unsigned long arg[SYSCALL_ARGS] = {0};
	long which = syscall_number(strsep(&call, ","));

	for (size_t i = 0; call && i < SYSCALL_ARGS; i++)
		arg[i] = number(strsep(&call, ","));
	/* A killed call must not dump core, or start the machine's crash handler. */
	must(prctl(PR_SET_DUMPABLE, 0), "prctl");
	return syscall(which, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]) < 0 ? errno : 0;
}

int command_call(char **args)
{
	for (; *args; args++) {
		int status = 0;
		pid_t child = (pid_t)must(fork(), "fork");
		if (child == 0)
			_exit(make_call(*args));
		must(waitpid(child, &status, 0), "waitpid");
		if (WIFSIGNALED(status))
			printf("SIG%s", sigabbrev_np(WTERMSIG(status)));
		else
			printf("%s", status == 0 ? "ok" : strerrorname_np(WEXITSTATUS(status)));
		putchar(args[1] ? ' ' : '\n');
	}
	return EXIT_SUCCESS;
}

int command_flood(char **args)
{
	unsigned long first = number(args[0]);
	unsigned long count = number(args[1]);

	puts("ready");
	for (unsigned long turn = 0;; turn++) {
		syscall(SYS_ptrace, -1L, 0L, 0L, 0L);
		syscall((long)(first + turn % count), -1L, 0L, 0L, 0L, 0L, 0L);
	}
}

int command_call32(char **args)
{
	long result = 20; /* getpid */

	(void)args;
#ifdef __x86_64__
	must(prctl(PR_SET_DUMPABLE, 0), "prctl");
	__asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
#endif
	puts(result == getpid() ? "ok" : "failed");
	return EXIT_SUCCESS;
}

int command_allocate(char **args)
{
	size_t size = number(args[0]) << 20U;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(memory == MAP_FAILED ? -1 : 0, "mmap");
	memset(memory, 1, size);
	puts("allocated");
	return EXIT_SUCCESS;
}

int command_fork(char **args)
{
	unsigned long wanted = number(args[0]);
	unsigned long started = 0;
	int life[2];

	must(pipe(life), "pipe");
	for (; started < wanted; started++) {
		pid_t child = fork();
		if (child < 0)
			break;
		if (child == 0) {
			char byte = 0;
			close(life[1]);
			_exit(read(life[0], &byte, 1) != 0);
		}
	}
	close(life[1]);
	while (wait(NULL) > 0)
		continue;
	printf("%lu\n", started);
	return EXIT_SUCCESS;
}

int command_keyring(char **args)
{
	if (args[0])
		must(syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL), "keyctl");
	printf("%ld\n",
	       must(syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_SESSION_KEYRING, 0),
		    "keyctl"));
	if (args[0])
		must(execvp(args[0], args), args[0]);
	return EXIT_SUCCESS;
}

int command_datagram(char **args)
{
	enum { DISCARD_PORT = 9 };
	struct sockaddr_in to = {AF_INET, htons(DISCARD_PORT), {inet_addr(args[1])}};
	uint32_t interface = htonl(if_nametoindex(args[0]));
	int client = (int)must(socket(AF_INET, SOCK_DGRAM, 0), "socket");

	must(setsockopt(client, IPPROTO_IP, IP_UNICAST_IF, &interface, sizeof(interface)), args[0]);
	must(sendto(client, "x", 1, 0, (struct sockaddr *)&to, sizeof(to)), "sendto");
	close(client);
	return EXIT_SUCCESS;
}
