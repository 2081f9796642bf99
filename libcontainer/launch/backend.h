/*
 * A back end runs a container's processes on a kernel of its own, and that kernel runs inside the
 * container: under its remap, on its mounts, in its cgroup and namespaces. So a back end leaves
 * building, pausing, counting, the deadline and deleting to the rest of the library, and has only
 * the operations below. container/kernel.c is their one caller.
 *
 * It enforces each layer of the policy and each field of the config, or it refuses with EPERM.
 */
#pragma once

#include "confine/confine.h"
#include "confine/denials.h"
#include "launch/stand_in.h"
#include "launch/workload.h"

/* Whose TCP/IP a workload uses, where it is not its own kernel's. */
#define NETWORK_STACK_HOST "host"

/* What only the other kernel can see of a process and its descendants. */
struct guest_count {
	pid_t pid;	/* the process's own, there */
	bool has_begun; /* it may have run, or has failed as a program does */
	bool is_traced; /* else the denials and the peak of tasks were not counted */
	struct denials denials;
	uint64_t peak_tasks;
	bool reached_task_limit;
	uint64_t peak_rss_bytes;
};

/* One process that is to run on the other kernel. */
struct guest_request {
	struct arena *arena;
	struct host *host;
	struct confine_request confine; /* as it would be confined on the host's kernel */
	const struct workload_options *options;
	bool for_building;	   /* else it is only explained */
	bool has_subgroup;	   /* whose end must be that of all the process's descendants */
	bool root_changes;	   /* from outside, as by `docker cp`, even where it is read-only */
	const char *network_stack; /* for the first process; NULL until `start` */
};

/* What is launched on the host in its place. The process has no program. */
struct host_side {
	const struct process *process;
	struct confinement *confinement;
	struct stand_in *stand_in; /* the caller closes `kept` */
};

struct backend {
	/*
	 * After the policy: adds to the config what the kernel needs of its container, and tells of
	 * that and of all that it cannot enforce in `changes`.
	 */
	void (*adapt)(struct arena *arena, const char *policy, struct spec *spec,
		      struct hardening *hardening, struct changes *changes);

	/* The workload's limits become those of its cgroup, which holds the kernel too. */
	void (*widen_limits)(struct resources *resources);

	int (*plan_process)(const struct guest_request *request, struct host_side *side,
			    struct error *err);

	/* The rest act on a live container, through a pidfd of its first process. */
	int (*set_network_stack)(int init, const char *stack, struct error *err);
	int (*set_limits)(int init, const struct resources *limits, struct error *err);
	int (*signal)(int init, int signal, bool all, struct error *err);
};
