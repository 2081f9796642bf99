/* Processes, named by pidfd, or on disk by pid and start time: never by a pid alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/pidfd.h>
#include <sys/types.h>

#include "base/error.h"

/* When the process began, in clock ticks since boot. */
int process_start_time(pid_t pid, uint64_t *start_time, struct error *err);

/* A pidfd of that very process. The error is ESRCH when it has ended, even if it is not reaped. */
int process_open(pid_t pid, uint64_t start_time, struct error *err);

/* 1 once the process has ended, 0 at the deadline (see base/clock.h), -1 with errno. */
int process_await_end(int pidfd, uint64_t deadline);

/* Waits for a child, and returns its wait status, or -1 with errno. */
int process_reap(pid_t pid);

/* A wait status as a shell gives it: the exit code, or 128 plus the signal. */
int process_exit_code(int wait_status);

/* Gives every signal its default disposition, and unblocks them all. */
int process_reset_signals(struct error *err);

/* A signal by number, or by name with or without "SIG", in either case. -1 when it is none. */
int signal_from_name(const char *name);
