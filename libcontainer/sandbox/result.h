/* How a job ended, and what it used. */
#pragma once

#include "container/usage.h"

#define JOB_RESULT_VERSION 1

enum verdict {
	VERDICT_EXITED,
	VERDICT_SIGNALED,
	VERDICT_TIMEOUT,
	VERDICT_CPU,
	VERDICT_MEMORY,
	VERDICT_OUTPUT,
	VERDICT_COMPILE_ERROR, /* only the service gives it, to a program that never ran */
	VERDICT_COUNT,
};

const char *verdict_name(enum verdict verdict);

struct job_result {
	enum verdict verdict;
	int wait_status;
	bool cancelled; /* by the caller; the verdict is then VERDICT_SIGNALED */
	bool alert;	/* it reached a threshold of the policy */

	/* Its limits are "timeout", "cpu", "memory", "output", "pids", "inodes" and "scratch". */
	struct usage usage;
};

/* Adds the verdict, the status and the usage to the object that is open. */
void job_result_put_members(struct json_writer *out, const struct job_result *result);

/* The program's exit code, or 128 plus its signal; 124 for a timeout. Never 0 past a limit. */
int job_result_exit_status(const struct job_result *result);
