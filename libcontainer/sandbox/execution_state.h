/* What an execution is made of: for the two places that start one, a job and a workspace. */
#pragma once

#include "cgroup/usage.h"
#include "container/container.h"
#include "sandbox/execution.h"
#include "sandbox/execution_streams.h"
#include "sandbox/job_limits.h"

/* What differs between those places. */
struct execution_ways {
	/* Kills all its processes. */
	int (*kill)(struct execution *execution, struct error *err);

	/* Once the program has ended: reaps it, and fills in the wait status and the tally. */
	int (*reap)(struct execution *execution, struct error *err);

	/* Once the result is known. */
	void (*conclude)(struct execution *execution);

	/* Frees it. NULL where it is a part of something else. */
	void (*close)(struct execution *execution);
};

struct execution {
	/* The starter's to fill. */
	struct arena *arena;
	const struct execution_ways *ways;
	struct container *container;
	struct workload *program;    /* or the reaper that stands for it */
	const struct cgroup *cgroup; /* holds all its processes, and no others */
	struct job_limits limits;    /* 0 is none */
	bool keeper_has_deadline;    /* and so the watcher need not look after it */
	struct streams streams;
	int scratch;		   /* any directory of scratch space; or -1 */
	int ledger_dir;		   /* the proxy's; or -1 */
	bool ran_into_pids;	   /* as far as its own cgroup cannot tell */
	const struct tally *tally; /* or NULL */
	struct guest_count *count; /* NULL on the host's kernel */
	struct job_result result;

	/* Moments. */
	uint64_t started, deadline;
	uint64_t asked_since; /* hosts that were refused earlier are another execution's */
	uint64_t cpu_check;   /* the earliest at which the CPU time can be used up */
	uint64_t memory_check;

	uint64_t cpu_before;		  /* what building it took */
	struct cgroup_usage usage_before; /* of the meter, where there is a count */
	uint64_t peak_rss_bytes;
	bool scratch_was_full, scratch_had_too_many_files;
	unsigned interrupts;
	bool killed, ended;
};

/* Just before the program is let go. */
int execution_begin(struct execution *execution, struct error *err);

/* Counts its time from that moment. */
void execution_start_clock(struct execution *execution, uint64_t now);

/* The kernel keeps no count of ENOSPC, and a program may tidy up before it ends: so look often. */
void execution_check_scratch(struct execution *execution);

/* execution_verdict.c: fills in the result, once the program has been reaped. */
void execution_judge(struct execution *execution);

/* execution_guest.c. Before the launch: makes `count` for workload_options, if that kernel needs
 * it. */
int execution_share_count(struct execution *execution, int isolation, struct error *err);
void execution_drop_count(struct execution *execution);

/* The cgroup that is charged for its work. */
const struct cgroup *execution_meter(const struct execution *execution);

/* Corrects the result's usage by the count. */
void execution_take_count(struct execution *execution);
