/*
 * What became of one run of a container, for `explain`. It is read from a container that exists,
 * and is kept in the history (state/history.h) when one is deleted, or could not be created. It has
 * nothing of the environment, and of the arguments only the program's name.
 */
#pragma once

#include "container/container.h"
#include "container/usage.h"
#include "layer/writes.h"
#include "rootfs/plan.h"

#define OUTCOME_VERSION 1

/* A limit that was in force. */
struct bound {
	uint64_t value;	 /* 0 for none */
	bool is_policys; /* else the engine asked for it */
};

struct outcome {
	uint32_t version;
	const char *id, *root;
	const char *name;    /* its engine's name for it, or NULL */
	const char *program; /* or NULL */
	const char *created; /* RFC 3339 */
	const char *removed; /* likewise; NULL while it exists */
	const char *status;  /* as `state` has it; "stopped" once it is removed */

	/* As in a sandbox's result, or "refused", or "failed" with an error; NULL where not known.
	 */
	const char *verdict;
	const char *error;
	struct optional_u32 wait_status;
	struct usage usage;
	struct bound pids, memory;
	bool keeper_lost;

	struct policy policy;
	struct hardening layers;
	struct id_mappings uid_mappings, gid_mappings;
	struct changes changes;
	bool is_abridged; /* to fit the history */

	/* Under a policy that learns; else NULL. The runs on one layer build on each other. */
	struct writes *writes;
	const char *layer;
};

struct outcomes {
	LIST_OF(struct outcome);
};

/* Of a container that exists, so far. */
int outcome_read(struct container *container, struct outcome *outcome, struct error *err);

/* Adds those of the history, in no order. An entry that is damaged or too new is passed over. */
int outcome_recall(struct runtime *runtime, struct outcomes *outcomes, struct error *err);

bool outcome_is_refusal(const struct outcome *outcome);

/* The rest is for this folder. Jobs have their results, and are left out of the history. */

/* The last step of building a container: sees to it that its outcome can be found and read. */
int outcome_prepare(struct container *container, const struct rootfs_plan *rootfs,
		    struct error *err);

/* Once its processes have ended, before its cgroup and its layer go. A failure is not worth one. */
void outcome_keep(struct container *container);

/* For a `create` that has failed with `failure`. A refusal goes to the audit log too. Returns -1.
 */
int outcome_keep_failure(struct container *container, const struct container_request *request,
			 const struct error *failure);
