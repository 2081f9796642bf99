/* The flags by which `create`, `run` and `exec` hand a process descriptors, and get it back. */
#pragma once

#include "commands/command.h"

/* Rows for a command whose options have "struct workload_options workload". */
/* clang-format off */
#define HANDOVER_FLAGS(options) \
	{"console-socket", 0, FLAG_TEXT, offsetof(options, workload.console_socket), "PATH", \
	 "send the terminal's master to this socket"}, \
	{"pidfd-socket", 0, FLAG_TEXT, offsetof(options, workload.pidfd_socket), "PATH", \
	 "send a pidfd of the process to this socket"}, \
	{"pid-file", 0, FLAG_TEXT, offsetof(options, workload.pid_file), "FILE", \
	 "write the process's pid to this file"}, \
	{"preserve-fds", 0, FLAG_COUNT, offsetof(options, workload.extra_fds), "N", \
	 "pass on N more descriptors, from 3 up"}
/* clang-format on */

/* Checks them against the process. An empty value is none, as in runc. */
int handover_check(struct workload_options *workload, bool has_terminal, bool detached,
		   struct error *err);
