/* The limits of a job, a workspace or one execution. */
#pragma once

#include "policy/policy.h"

/* 0 stands for the default: the policy's own limit, 16 MiB of a job's output, and any CPU time. */
struct job_limits {
	uint64_t wall_ms;
	uint64_t cpu_ms;
	uint64_t memory_bytes;
	uint64_t millicpus;
	uint64_t pids;
	uint64_t scratch_bytes;
	uint64_t output_bytes; /* stdout and stderr together */
};

extern const struct json_type job_limits_type;

/* What a job without limits of its own gets under the policy. Here 0 is no limit. */
struct job_limits job_default_limits(const struct policy *policy);

/* Takes over each of `changes` that is not 0. Returns the name of one that rose, or NULL. */
const char *job_limits_replace(struct job_limits *limits, const struct job_limits *changes);
