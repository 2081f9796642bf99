/* The commands of the probe. Each takes the arguments after its name and returns an exit status. */
#pragma once

/* Ends the program with `what` and errno if `result` is negative; else returns it. */
long must(long result, const char *what);

/* Parses a decimal, octal or hexadecimal number, or ends the program. */
unsigned long number(const char *text);

/* workload.c: what runs inside a container. */
int command_idle(char **args);
int command_call(char **args);
int command_flood(char **args);
int command_call32(char **args);
int command_allocate(char **args);
int command_fork(char **args);
int command_keyring(char **args);
int command_datagram(char **args);

/* sockets.c: the far ends of the sockets that a runtime connects to. */
int command_console(char **args);
int command_pidfd(char **args);
int command_agent(char **args);
int command_notify(char **args);
int command_send(char **args);

/* terminal.c: a user at a terminal. */
int command_terminal(char **args);
