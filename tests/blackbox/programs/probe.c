/* One static program for what the black-box tests cannot do from a shell. */
#include "probe.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
	const char *name;
	int (*run)(char **args);
	int required_args;
	const char *help;
} commands[] = {
	{"idle", command_idle, 0, "prints ready, then each signal's name; exits 42 on TERM"},
	{"call", command_call, 1,
	 "CALL[,ARG...]...: prints ok, the errno or the fatal signal of each"},
	{"flood", command_flood, 2, "FIRST COUNT: calls ptrace and those numbers, without end"},
	{"call32", command_call32, 0, "makes one call through the ABI of x86"},
	{"allocate", command_allocate, 1, "MIB: touches that much memory"},
	{"fork", command_fork, 1, "N: prints how many of N lasting children it could start"},
	{"keyring", command_keyring, 0,
	 "[COMMAND...]: prints its session keyring, new for COMMAND"},
	{"datagram", command_datagram, 2, "INTERFACE ADDRESS: sends one by UDP to port 9"},
	{"console", command_console, 1,
	 "SOCKET: receives a terminal and prints what is written to it"},
	{"pidfd", command_pidfd, 1, "SOCKET: receives pidfds and prints their pids"},
	{"agent", command_agent, 1,
	 "SOCKET: prints each seccomp state; fails calls with ENOMEDIUM"},
	{"notify", command_notify, 1, "SOCKET: prints each datagram"},
	{"send", command_send, 2, "SOCKET TEXT: sends a datagram"},
	{"terminal", command_terminal, 1, "COMMAND...: runs it on a terminal of 24 by 80"},
};

long must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

unsigned long number(const char *text)
{
	char *end = NULL;

	errno = 0;
	unsigned long value = strtoul(text, &end, 0);
	if (errno != 0 || end == text || *end != '\0')
		errx(EXIT_FAILURE, "not a number: %s", text);
	return value;
}

int main(int argc, char **argv)
{
	const size_t count = sizeof(commands) / sizeof(commands[0]);

	/* Tests wait on this output, and children must not inherit any of it. */
	(void)setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; i < count; i++)
		if (argc >= 2 + commands[i].required_args && strcmp(argv[1], commands[i].name) == 0)
			return commands[i].run(argv + 2);
	for (size_t i = 0; i < count; i++)
		warnx("%-9s %s", commands[i].name, commands[i].help);
	return 2;
}
