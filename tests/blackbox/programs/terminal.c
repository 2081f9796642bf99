/*
 * Plays a user at a terminal. When the command prints "<type>", the user types a line; on
 * "<interrupt>", Ctrl-C; on "<resize>", the window becomes 50 by 132. Afterwards it prints whether
 * the terminal's modes were restored, and exits as the command did.
 */
#include "probe.h"

#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
#include <utmp.h>

enum { LINE_SIZE = 256, SIGNAL_BASE = 128 };

static const struct winsize small = {.ws_row = 24, .ws_col = 80};
static const struct winsize large = {.ws_row = 50, .ws_col = 132};

static void react(int master, const char *line)
{
	if (strcmp(line, "<type>") == 0)
		must(dprintf(master, "typed\r"), "write");
	else if (strcmp(line, "<interrupt>") == 0)
		must(dprintf(master, "\003"), "write");
	else if (strcmp(line, "<resize>") == 0)
		must(ioctl(master, TIOCSWINSZ, &large), "TIOCSWINSZ");
}

/* Prints the terminal's output, less carriage returns, until nobody has it open. */
static void watch(int master)
{
	char line[LINE_SIZE];
	size_t length = 0;
	char byte = 0;

	while (read(master, &byte, 1) == 1) {
		if (byte == '\r')
			continue;
		putchar(byte);
		if (byte == '\n') {
			line[length] = '\0';
			length = 0;
			react(master, line);
		} else if (length < sizeof(line) - 1) {
			line[length++] = byte;
		}
	}
}

int command_terminal(char **args)
{
	struct termios before;
	struct termios after;
	int master = -1;
	int slave = -1;
	int status = 0;

	must(openpty(&master, &slave, NULL, NULL, &small), "openpty");
	must(tcgetattr(master, &before), "tcgetattr");
	pid_t child = (pid_t)must(fork(), "fork");
	if (child == 0) {
		close(master);
		must(login_tty(slave), "login_tty");
		must(execvp(args[0], args), args[0]);
	}
	close(slave);
	watch(master);
	must(waitpid(child, &status, 0), "waitpid");
	must(tcgetattr(master, &after), "tcgetattr");
	puts(before.c_lflag == after.c_lflag && before.c_oflag == after.c_oflag ? "modes restored"
										: "modes changed");
	return WIFSIGNALED(status) ? SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
