/* What a container used and how it ended, as the audit log and a sandbox's result both give it. */
#pragma once

#include "cgroup/cgroup.h"
#include "keeper/tally.h"
#include "policy/policy.h"

/* A struct denial, by name. */
struct denied_call {
	const char *name;
	uint64_t count;
	int kind; /* enum denial_kind */
	uint32_t error;
	bool is_32bit;
};

/* What is not set was not counted, and is null in JSON. */
struct usage {
	uint64_t wall_ms;
	struct optional_u64 cpu_ms, peak_memory_bytes, peak_pids;
	struct strings limits_hit;
	struct optional_u64 denied_calls; /* as denials.total */
	struct strings denied_syscalls;	  /* each name once */
	struct {
		LIST_OF(struct denied_call);
	} calls; /* those, and the ones that were waived */

	/* Known only of a job or an execution. */
	struct optional_u64 output_bytes, peak_rss_bytes;
	struct strings denied_hosts;
};

/* For storing one. */
extern const struct json_type usage_type;

/*
 * Fills in what the cgroup counted and the keeper, if `tally` is not NULL: the denied calls, and
 * the limits "memory", "pids", "timeout", "inodes", "scratch", "disk" and "network".
 */
void usage_read(struct arena *arena, const struct cgroup *cgroup, const struct tally *tally,
		struct usage *usage);

/* Fills in the denied calls, in place of any that it had. */
void usage_add_denials(struct arena *arena, const struct denials *denials, struct usage *usage);

/* What its creator saw, or else its keeper. `tally` may be NULL. */
struct optional_u32 usage_wait_status(struct optional_u32 seen, const struct tally *tally);

/* Of a container that has ended, in a sandbox's words; NULL where nothing is known of how. */
const char *usage_verdict(const struct usage *usage, struct optional_u32 wait_status,
			  const struct tally *tally);

/* Whether a program that ended so is to be blamed on memory: its shell may outlive the kill. */
bool usage_ran_out_of_memory(const struct usage *usage, int wait_status);

/* The thresholds that it reached, of "cpu", "memory" and "denied_calls". */
struct strings usage_alerts(struct arena *arena, const struct usage *usage,
			    const struct audit_policy *thresholds);

/* Adds members to the object that is open: "exit_code", "signal", and those of the usage. */
void usage_put_members(struct json_writer *out, struct optional_u32 wait_status,
		       const struct usage *usage);

/* Adds "denied_counts", an object with a number for each of "denied_syscalls". */
void usage_put_counts(struct json_writer *out, const struct usage *usage);
