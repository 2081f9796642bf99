/* What a container used and how it ended, as the audit log and a sandbox's result both give it. */
#pragma once

#include "cgroup/cgroup.h"
#include "keeper/tally.h"
#include "policy/policy.h"

/* What is not set was not counted, and is null in JSON. */
struct usage {
	uint64_t wall_ms;
	struct optional_u64 cpu_ms, peak_memory_bytes, peak_pids;
	struct strings limits_hit;

	/* Known only of a job. */
	struct optional_u64 output_bytes;
	struct optional_u64 denied_calls;
	struct strings denied_syscalls; /* each name once */
};

/*
 * Fills in what the cgroup counted and the keeper, if `tally` is not NULL. Adds "memory", "pids"
 * and "timeout" to the limits that were hit.
 */
void usage_read(struct arena *arena, const struct cgroup *cgroup, const struct tally *tally,
		struct usage *usage);

/* Fills in the denied calls, for a container whose filter reported all of them. */
void usage_add_denials(struct arena *arena, const struct denials *denials, struct usage *usage);

/* Whether a program that ended so is to be blamed on memory: its shell may outlive the kill. */
bool usage_ran_out_of_memory(const struct usage *usage, int wait_status);

/* The thresholds that it reached, of "cpu", "memory" and "denied_calls". */
struct strings usage_alerts(struct arena *arena, const struct usage *usage,
			    const struct audit_policy *thresholds);

/* Adds members to the object that is open: "exit_code", "signal", and those of the usage. */
void usage_put_members(struct json_writer *out, struct optional_u32 wait_status,
		       const struct usage *usage);
