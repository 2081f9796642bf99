/*
 * An execution: one program with all that it starts, from its start to its verdict. A job has one,
 * and a workspace any number. The process that starts it is its watcher, and drives it by steps
 * that never block, so that it can watch many:
 *
 *     do  deadline = execution_want(), poll_until(deadline)  while  execution_step() == 0
 *
 * A workspace's lives in an arena of its own, which execution_close() frees.
 */
#pragma once

#include <poll.h>

#include "sandbox/job_limits.h"
#include "sandbox/result.h"

#define EXECUTION_EVENTS 4

struct execution;

/* Says what to wait for. Returns the moment at which a step is due in any case. */
uint64_t execution_want(const struct execution *execution, struct pollfd wanted[EXECUTION_EVENTS]);

/*
 * Moves its streams and keeps its limits. Returns 1 once the program has ended; further steps then
 * pass on the output that is still held.
 */
int execution_step(struct execution *execution, const struct pollfd ready[EXECUTION_EVENTS],
		   struct error *err);

bool execution_holds_output(const struct execution *execution);

/* To the program alone. */
int execution_signal(struct execution *execution, int signal, struct error *err);

/* Kills it with all that it has started. The result then says that it was cancelled. */
int execution_cancel(struct execution *execution, struct error *err);

/* The master of its terminal, which stays the execution's; or -1. */
int execution_terminal(const struct execution *execution);

/* Does nothing without a terminal. */
void execution_resize(struct execution *execution, struct console_size size);

/* The program's pid as the workload sees it, while it is not reaped; else 0. */
pid_t execution_inner_pid(const struct execution *execution);

/* The limits in force. 0 is none. */
const struct job_limits *execution_limits(const struct execution *execution);

/* Once it has ended. */
const struct job_result *execution_result(const struct execution *execution);

/* What can end a wait for an execution early. Each may be -1. */
struct interruptions {
	int cancel;  /* once it is readable or hung up, the execution is killed */
	int signals; /* a signalfd: they are passed on, and SIGWINCH copies the input's size */
};

/* Takes all the steps, for a watcher with nothing else to do. Output may still be held. */
int execution_attend(struct execution *execution, struct interruptions interruptions,
		     struct error *err);

/* After its end, holds a line of the caller's own for stdout (1) or stderr (2). */
void execution_add_line(struct execution *execution, int stream, const char *line);

/*
 * Passes on what is held. It waits for a reader until the time limit, and then while the reader
 * keeps reading. Fails once for any input or output that has been lost since the start.
 */
int execution_flush(struct execution *execution, struct interruptions interruptions,
		    struct error *err);

/* For a workspace's. Kills it first, unless it has ended. Takes NULL too. */
void execution_close(struct execution *execution);
