/* How a job ended, and what it used. */
#pragma once

#include "json/writer.h"

enum verdict {
	VERDICT_EXITED,
	VERDICT_SIGNALED,
	VERDICT_TIMEOUT,
	VERDICT_CPU,
	VERDICT_MEMORY,
	VERDICT_OUTPUT,
	VERDICT_COUNT,
};

const char *verdict_name(enum verdict verdict);

struct job_result {
	enum verdict verdict;
	bool cancelled; /* by the caller; the verdict is then VERDICT_SIGNALED */
	int wait_status;
	uint64_t wall_ms, cpu_ms;
	struct optional_u64 peak_memory_bytes, peak_pids; /* unset where the kernel keeps none */
	uint64_t output_bytes;				  /* that were passed on */
	struct strings limits_hit; /* of "timeout", "cpu", "memory", "output", "pids", "scratch" */
	struct strings denied_syscalls; /* each name once */
	uint64_t denied_calls;		/* how many calls that was; not in the JSON */
	bool alert;			/* it reached a threshold of the policy; not in the JSON */
};

/* Adds the result's members to the object that is open. */
void job_result_put_members(struct json_writer *out, const struct job_result *result);

/* The program's exit code, or 128 plus its signal; 124 for a timeout. */
int job_result_exit_status(const struct job_result *result);
